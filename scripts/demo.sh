#!/usr/bin/env bash
# Replays recordings of a small fleet through real collectors and a real service, and waits for one
# of its rollouts.
#   scripts/demo.sh ROLLCALL [SPEED]
set -euo pipefail
rollcall=$1
interactive=
speed=${2:-6}
if [ -t 0 ] && [ -t 1 ]; then
  interactive=yes
  speed=${2:-1}
fi
recordings=$(dirname "$0")/../tests/data/recordings

scratch=$(mktemp -d)
daemons=()
clean_up() {
  [ ${#daemons[@]} -eq 0 ] || kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$scratch"
}
trap clean_up EXIT

# show CODE ARGS... prints and runs `rollcall ARGS...`, and fails unless it exits with CODE.
show() {
  local code=0
  printf '\n$ rollcall %s\n' "${*:2}"
  "$rollcall" "${@:2}" || code=$?
  [ "$code" -eq "$1" ] || { cat "$scratch/log" >&2 && exit 1; }
}

play() {
  "$rollcall" collect --source "$1" -f "${@:2}" 2>>"$scratch/log" &
  daemons+=($!)
}

at() { date -u -d "$1" +%Y-%m-%dT%H:%M:%SZ; }

# gke_event TIME VERSION prints a watch event with a GKE cluster in gcloud's format. VERSION is that
# of its control plane and its system pool.
gke_event() {
  local link=https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/checkout
  cat <<JSON
{"time": "$(at "$1")", "type": "MODIFIED", "object": {
 "name": "checkout", "location": "europe-west1", "selfLink": "$link", "status": "RUNNING",
 "currentMasterVersion": "$2",
 "maintenancePolicy": {"window": {
   "recurringWindow": {"recurrence": "FREQ=WEEKLY;BYDAY=SA,SU",
     "window": {"startTime": "2025-01-04T22:00:00Z", "endTime": "2025-01-05T06:00:00Z"}},
   "maintenanceExclusions": {"peak-season":
     {"startTime": "$(at 'today 0:00 8 days ago')", "endTime": "$(at 'today 0:00 6 days')"}}}},
 "nodePools": [
   {"name": "web", "selfLink": "$link/nodePools/web", "status": "RUNNING",
    "version": "1.32.9-gke.1108000", "management": {"autoUpgrade": true}},
   {"name": "system", "selfLink": "$link/nodePools/system", "status": "RUNNING",
    "version": "$2", "management": {"autoUpgrade": true}}]}}
JSON
}

# What `aws eks describe-cluster`, `describe-nodegroup` and `describe-update` print.
eks_replies() {
  local arn=arn:aws:eks:eu-west-1:111122223333
  cat <<JSON
{"cluster": {"name": "orders", "arn": "$arn:cluster/orders", "status": "ACTIVE", "version": "1.33"}}
{"update": {"id": "5e0b", "type": "VersionUpdate", "status": "Successful", "createdAt": "$(at '2 days ago')",
 "params": [{"type": "Version", "value": "1.33"}, {"type": "PlatformVersion", "value": "eks.4"}]}}
{"nodegroup": {"nodegroupName": "api", "clusterName": "orders", "nodegroupArn": "$arn:nodegroup/orders/api/1",
 "status": "ACTIVE", "version": "1.32", "scalingConfig": {"desiredSize": 3}}}
{"update": {"id": "f14d", "type": "VersionUpdate", "status": "Failed", "createdAt": "$(at '5 hours ago')",
 "params": [{"type": "Version", "value": "1.33"}, {"type": "ReleaseVersion", "value": "1.33.5-20251023"}],
 "errors": [{"errorCode": "PodEvictionFailure", "errorMessage": "Could not evict every pod",
             "resourceIds": ["ip-10-0-2-24.eu-west-1.compute.internal"]}]}}
JSON
}

# What `az aks show` prints.
aks_reply() {
  cat <<JSON
{"id": "/subscriptions/demo/resourceGroups/maps/providers/Microsoft.ContainerService/managedClusters/atlas",
 "provisioningState": "Succeeded", "currentKubernetesVersion": "1.33.5",
 "agentPoolProfiles": [
   {"name": "system", "count": 3, "provisioningState": "Succeeded", "currentOrchestratorVersion": "1.33.5"},
   {"name": "tiles", "count": 6, "provisioningState": "Upgrading", "currentOrchestratorVersion": "1.33.5"}]}
JSON
}

mkfifo "$scratch/addresses"
"$rollcall" serve --db "$scratch/demo.db" --listen 127.0.0.1:0 --http 127.0.0.1:0 \
  >"$scratch/addresses" 2>"$scratch/log" &
daemons+=($!)
if ! { read -r _ _ ROLLCALL_SERVER && read -r _ _ dashboard; } <"$scratch/addresses"; then
  cat "$scratch/log" >&2
  exit 1
fi
export ROLLCALL_SERVER

# Two recordings are truncated before their problem is fixed, and slowed to the speed of real machines.
gzip -dc "$recordings/cluster-api/v1beta2-drain-blocked.jsonl.gz" |
  awk '!cut; /disruption budget/ { cut = 1 }' >"$scratch/drain.jsonl"
gzip -dc "$recordings/karpenter/never-registers.jsonl.gz" | awk 'NR <= 84' >"$scratch/claims.jsonl"
{ gke_event '40 days ago' 1.32.9-gke.1108000 && gke_event '9 days ago' 1.33.5-gke.1201000; } \
  >"$scratch/gke.json"
eks_replies >"$scratch/eks.json"
aks_reply >"$scratch/aks.json"
play prod-us "$scratch/drain.jsonl" --speed 0.1 --begin 30m
play batch "$scratch/claims.jsonl" --speed 0.1 --begin 15m
play gke-shop "$scratch/gke.json"
play aws "$scratch/eks.json"
play azure "$scratch/aks.json"
play edge "$recordings/field/surge-with-failed-machine.jsonl.gz" --begin 3h
play prod-eu "$recordings/cluster-api/v1beta2-rolling-upgrade.jsonl.gz" --speed "$speed"

cat <<TEXT
The dashboard is at $dashboard

Seven collectors are playing files to the service at $ROLLCALL_SERVER:
  prod-eu   a healthy Cluster API upgrade, which begins now
  prod-us   an upgrade whose last drain is stuck, while its counters say 3 of 3
  batch     Karpenter claims that never register
  gke-shop  a GKE pool that a maintenance exclusion keeps behind its control plane
  aws       an EKS group that says ACTIVE after its update failed
  azure     an AKS cluster that says Succeeded while a pool upgrades
  edge      a rollout of three hours ago, which lost ten minutes to one machine
TEXT
show 0 wait machinedeployment/workers --source prod-eu --version 1.34 --timeout 3m --label demo
show 1 status machinedeployment/workers --source prod-us
show 1 status nodepool/general
show 1 status eksnodegroup/orders/api
show 1 status akscluster/atlas
show 0 lag
show 0 rollouts
show 0 rollouts machinedeployment/edge-md0

cat <<TEXT

On your own cluster, with no service to set up:

  $rollcall status -A
  $rollcall wait machinedeployment/NAME -n NAMESPACE
TEXT
[ -z "$interactive" ] || read -r -p $'\n'"The dashboard stays at $dashboard until you press Enter. "
