#!/usr/bin/env bash
# Shows a small fleet in mid-upgrade, and waits for one of its rollouts, which it plays at SPEED.
#   scripts/demo.sh ROLLCALL [SPEED]
set -euo pipefail
rollcall=$1
interactive=
speed=${2:-6}
if [ -t 0 ] && [ -t 1 ]; then
  interactive=yes
  speed=${2:-2}
fi
scripts=$(dirname "$0")

scratch=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

# show CODE ARGS... prints and runs `rollcall ARGS...`, and fails unless it exits with CODE.
show() {
  local code=0
  printf '\n$ rollcall %s\n' "${*:2}"
  "$rollcall" "${@:2}" || code=$?
  [ "$code" -eq "$1" ] || { echo "demo: that exited with $code, not $1" >&2 && exit 1; }
}

say() { printf '\n# %s\n' "$*"; }

exec 4< <(exec python3 "$scripts/demo_chat.py")
daemons+=($!)
read -r chat http <&4
cat >"$scratch/routes.yaml" <<YAML
- {name: oncall, type: slack, url: "http://$chat/", on: [stalled], source: mgmt-staging}
YAML

exec 3< <(exec "$scripts/demo_fleet.sh" "$rollcall" --http "$http" --external-url "http://$http" \
  --notify "$scratch/routes.yaml")
daemons+=($!)
read -r setting <&3
read -r comment <&3
export ROLLCALL_SERVER=${setting#*=}
dashboard=${comment##* }

cat <<TEXT
Collectors are playing files of Cluster API, GKE, EKS, AKS and Karpenter clusters to the service at
$ROLLCALL_SERVER. The fleet is being upgraded to 1.34 in three waves.

The dashboard is at $dashboard
TEXT

say "Which versions does the fleet run, and when does their support end? The dates are made up."
show 0 fleet --by wave
say "How far is the upgrade?"
show 0 fleet --version 1.34 --by wave

gate=(--version 1.34 --for=rolled-out --ready-for 24h --timeout 0)
say "The canary wave has been done for a day, so staging was allowed to start."
show 0 wait fleetclusters -l wave=canary "${gate[@]}"
say "Prod may not start. In staging, edge-03 counts 3 of 3 machines but is stuck on a drain, EKS" \
  $'says\n# ACTIVE after a failed update, and AKS says Succeeded while a pool upgrades.'
show 1 wait fleetclusters -l wave=staging "${gate[@]}"

say "The service has told the on-call chat about edge-03. A stand-in for Slack received this:"
read -r -d '' -t 60 message <&4 || { echo "demo: no notification arrived" >&2 && exit 1; }
printf '\n%s\n' "$message"

say "Which pools are behind their control plane, and why?"
show 0 lag
say "Where is the time of the stuck rollout going, and what has its gate been told?"
show 0 report machinedeployment/workers --source mgmt-staging

say "One more staging cluster connects, and begins its upgrade now."
"$scripts/demo_files.sh" "$scratch"
"$rollcall" collect --source mgmt-staging-2 --source-label wave=staging -f "$scratch/edge-02.json" \
  --speed "$speed" 2>"$scratch/log" &
daemons+=($!)
show 0 wait fleetcluster/edge-02 --version 1.34 --timeout 3m --label demo

cat <<TEXT

On your own cluster, with no service to set up:

  $rollcall status -A
  $rollcall wait fleetclusters --all
TEXT
[ -z "$interactive" ] || read -r -p $'\n'"The dashboard stays at $dashboard until you press Enter. "
