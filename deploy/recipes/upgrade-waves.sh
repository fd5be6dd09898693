#!/bin/sh
# Upgrades a fleet one wave at a time. Run it on a schedule, such as every hour:
#   upgrade-waves.sh VERSION COMMAND...
# It finds the first wave that has not been on VERSION for a day, and runs COMMAND... WAVE VERSION.
# That is your own step, such as a commit or `terraform apply`, and must be safe to repeat.
# `rollcall` must be on PATH, and reads ROLLCALL_SERVER and ROLLCALL_TOKEN.
set -eu
version=${1:?give the version, and the command that upgrades a wave}
shift
: "${1:?give the command that upgrades a wave}"

for wave in canary staging prod; do
  code=0
  rollcall wait fleetclusters -l "wave=$wave" --version "$version" --for=rolled-out \
    --ready-for 24h --timeout 0 --label "wave $wave to $version" || code=$?
  case $code in
    0) ;;
    1) exec "$@" "$wave" "$version" ;;
    *) exit "$code" ;; # Rollcall cannot tell, so nothing is changed.
  esac
done
echo "every wave is on $version"
