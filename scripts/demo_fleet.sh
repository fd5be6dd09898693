#!/usr/bin/env bash
# Runs a real service, and real collectors that play a small fleet in mid-upgrade to 1.34. Prints
# their addresses once the fleet is loaded, and runs until it is interrupted.
#   scripts/demo_fleet.sh ROLLCALL [--http ADDRESS [OTHER_FLAG_OF_SERVE...]]
set -euo pipefail
rollcall=$(realpath "$1")
scripts=$(dirname "$(realpath "$0")")
shift
[ $# -gt 0 ] || set -- --http 127.0.0.1:0

scratch=$(mktemp -d)
daemons=()
clean_up() {
  [ ${#daemons[@]} -eq 0 ] || kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$scratch"
}
trap clean_up EXIT
cd "$scratch"

fail() {
  cat log >&2
  exit 1
}

play() {
  "$rollcall" collect --source "$1" -f "${@:2}" 2>>log &
  daemons+=($!)
}

# await SOURCE TARGET... returns once the target's verdict is confirmed, whatever it is. The service
# then has all of the source's past.
await() {
  local code
  for _ in {1..300}; do
    code=0
    "$rollcall" status --source "$@" >answer 2>&1 || code=$?
    [ "$code" -gt 1 ] || return 0
    sleep 0.1
  done
  cat answer >>log
  fail
}

"$scripts/demo_files.sh" .
mkfifo addresses
"$rollcall" serve --db demo.db --listen 127.0.0.1:0 "$@" \
  --support-dates support-dates.yaml >addresses 2>>log &
daemons+=($!)
{ read -r _ _ ROLLCALL_SERVER && read -r _ _ dashboard; } <addresses || fail
export ROLLCALL_SERVER

# The clouds' clusters have their waves as labels or tags of their own.
play gke gke.json
play aws aws.json
play azure azure.json
play mgmt-canary edge-01.json --source-label wave=canary --begin 26h15m
# These two are slowed to the speed of real machines.
play mgmt-staging edge-03.json --source-label wave=staging --speed 0.1 --begin 65m
play batch batch.json --source-label wave=staging --speed 0.1 --begin 15m

for source in gke aws azure mgmt-canary mgmt-staging batch; do
  await "$source" fleetclusters --all
done

echo "export ROLLCALL_SERVER=$ROLLCALL_SERVER"
echo "# The dashboard is at ${dashboard%/}/upgrade"
wait -n || fail
