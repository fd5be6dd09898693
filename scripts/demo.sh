#!/usr/bin/env bash
# Plays a recorded rollout through a real collector and service, and waits for it.
#   scripts/demo.sh ROLLCALL [SPEED]
set -euo pipefail
rollcall=$1
speed=${2:-8}
recording=$(dirname "$0")/../tests/data/recordings/cluster-api/v1beta2-drain-blocked.jsonl.gz

scratch=$(mktemp -d)
daemons=()
clean_up() {
  [ ${#daemons[@]} -eq 0 ] || kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$scratch"
}
trap clean_up EXIT

show() {
  printf '\n$ rollcall %s\n' "$*"
  "$rollcall" "$@"
}

mkfifo "$scratch/address"
"$rollcall" serve --db "$scratch/demo.db" --listen 127.0.0.1:0 >"$scratch/address" 2>"$scratch/log" &
daemons+=($!)
if ! read -r _ _ ROLLCALL_SERVER <"$scratch/address"; then
  cat "$scratch/log" >&2
  exit 1
fi
export ROLLCALL_SERVER
"$rollcall" collect --source demo -f "$recording" --speed "$speed" 2>>"$scratch/log" &
daemons+=($!)

cat <<TEXT
The service is at $ROLLCALL_SERVER, and a collector is playing it a Cluster API upgrade,
$speed times faster than it was recorded. A disruption budget will hold up the last drain, while the
MachineDeployment already counts 3 of 3 machines as ready and up to date.
TEXT
show wait machinedeployment/workers --version 1.34 --timeout 2m
show status machinedeployment/workers
show history machinedeployment/workers

cat <<TEXT

On your own management cluster, with no service to set up:

  $rollcall status -A
  $rollcall wait machinedeployment/NAME -n NAMESPACE
TEXT
