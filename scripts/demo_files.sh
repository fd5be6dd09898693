#!/usr/bin/env bash
# Writes the files that the demo's collectors play, and its support dates, to DIRECTORY.
# Their times are relative to now.
#   scripts/demo_files.sh DIRECTORY
set -euo pipefail
recordings=$(dirname "$(realpath "$0")")/../tests/data/recordings
cd "$1"

at() { date -u -d "$1" +%Y-%m-%dT%H:%M:%SZ; }

# event TIME wraps the object on standard input in a watch event.
event() { printf '{"time": "%s", "type": "MODIFIED", "object": %s}\n' "$(at "$1")" "$(cat)"; }

# cluster_api RECORDING NAME prints a recording, with NAME as the name of its cluster. It leaves out
# the Nodes, as a management cluster would.
cluster_api() {
  gzip -dc "$recordings/$1.jsonl.gz" | grep -vF '"object":{"kind":"Node"' | sed -E "s/\bprod\b/$2/g"
}

# gke_cluster NAME WAVE VERSION WEB_VERSION [MAINTENANCE_WINDOW] prints a cluster as gcloud does.
# VERSION is that of its control plane and its system pool.
gke_cluster() {
  local link=https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/$1
  cat <<JSON
{"name": "$1", "location": "europe-west1", "selfLink": "$link", "status": "RUNNING",
 "resourceLabels": {"wave": "$2"}, "currentMasterVersion": "$3",
 "maintenancePolicy": {"window": {${5:-}}},
 "nodePools": [
   {"name": "web", "selfLink": "$link/nodePools/web", "status": "RUNNING",
    "version": "$4", "management": {"autoUpgrade": true}},
   {"name": "system", "selfLink": "$link/nodePools/system", "status": "RUNNING",
    "version": "$3", "management": {"autoUpgrade": true}}]}
JSON
}

peak_season() {
  cat <<JSON
"recurringWindow": {"recurrence": "FREQ=WEEKLY;BYDAY=SA,SU",
  "window": {"startTime": "2025-01-04T22:00:00Z", "endTime": "2025-01-05T06:00:00Z"}},
"maintenanceExclusions": {"peak-season":
  {"startTime": "$(at 'today 0:00 8 days ago')", "endTime": "$(at 'today 0:00 6 days')"}}
JSON
}

# What `aws eks describe-cluster`, `describe-nodegroup` and `describe-update` print.
eks_replies() {
  local arn=arn:aws:eks:eu-west-1:111122223333
  cat <<JSON
{"cluster": {"name": "orders", "arn": "$arn:cluster/orders", "status": "ACTIVE", "version": "1.34",
 "tags": {"wave": "staging"}}}
{"update": {"id": "5e0b", "type": "VersionUpdate", "status": "Successful", "createdAt": "$(at '2 hours ago')",
 "params": [{"type": "Version", "value": "1.34"}, {"type": "PlatformVersion", "value": "eks.4"}]}}
{"nodegroup": {"nodegroupName": "api", "clusterName": "orders", "nodegroupArn": "$arn:nodegroup/orders/api/1",
 "status": "ACTIVE", "version": "1.33", "scalingConfig": {"desiredSize": 3}}}
{"update": {"id": "f14d", "type": "VersionUpdate", "status": "Failed", "createdAt": "$(at '95 minutes ago')",
 "params": [{"type": "Version", "value": "1.34"}, {"type": "ReleaseVersion", "value": "1.34.1-20251023"}],
 "errors": [{"errorCode": "PodEvictionFailure", "errorMessage": "Could not evict every pod",
             "resourceIds": ["ip-10-0-2-24.eu-west-1.compute.internal"]}]}}
JSON
}

# aks_cluster NAME WAVE VERSION POOL_STATE prints a cluster as `az aks show` does.
aks_cluster() {
  cat <<JSON
{"id": "/subscriptions/demo/resourceGroups/maps/providers/Microsoft.ContainerService/managedClusters/$1",
 "tags": {"wave": "$2"}, "provisioningState": "Succeeded", "currentKubernetesVersion": "$3",
 "agentPoolProfiles": [
   {"name": "system", "count": 3, "provisioningState": "Succeeded", "currentOrchestratorVersion": "$3"},
   {"name": "apps", "count": 6, "provisioningState": "$4", "currentOrchestratorVersion": "$3"}]}
JSON
}

cluster_api control-planes/v1beta2-topology-upgrade edge-01 >edge-01.json
cluster_api cluster-api/v1beta2-rolling-upgrade edge-02 >edge-02.json
# These two end before their problem is fixed.
cluster_api cluster-api/v1beta2-drain-blocked edge-03 |
  awk '!cut; /disruption budget/ { cut = 1 }' >edge-03.json
gzip -dc "$recordings/karpenter/never-registers.jsonl.gz" | awk 'NR <= 84' >batch.json
# A recording's clock moves only with its events, so this one dates the stall of edge-03.
cat >>edge-03.json <<JSON
{"time": "2026-12-25T11:38:15Z", "type": "ADDED", "object": {
 "apiVersion": "apps/v1", "kind": "Deployment",
 "metadata": {"namespace": "site-ee20", "name": "backup", "uid": "backup"}, "spec": {"replicas": 0}}}
JSON
eks_replies >aws.json

v31=1.31.13-gke.1040000 v32=1.32.9-gke.1108000 v33=1.33.5-gke.1201000 v34=1.34.1-gke.1829000
{
  gke_cluster legacy prod $v31 $v31 | event '40 days ago'
  gke_cluster checkout prod $v32 $v32 "$(peak_season)" | event '40 days ago'
  gke_cluster search canary $v33 $v33 | event '40 days ago'
  gke_cluster catalog staging $v33 $v33 | event '40 days ago'
  gke_cluster checkout prod $v33 $v32 "$(peak_season)" | event '9 days ago'
  gke_cluster search canary $v34 $v33 | event '29 hours ago'
  gke_cluster search canary $v34 $v34 | event '28 hours ago'
} >gke.json

{
  aks_cluster routes prod 1.33.5 Succeeded | event '3 days ago'
  aks_cluster tiles canary 1.33.5 Succeeded | event '3 days ago'
  aks_cluster atlas staging 1.33.5 Succeeded | event '3 days ago'
  aks_cluster tiles canary 1.34.1 Upgrading | event '1650 minutes ago'
  aks_cluster tiles canary 1.34.1 Succeeded | event '27 hours ago'
  aks_cluster atlas staging 1.34.1 Upgrading | event '2 minutes ago'
} >azure.json

cat >support-dates.yaml <<YAML
- {version: "1.31", end: $(at '20 days 1 hour'), name: demo}
- {version: "1.33", end: $(at '200 days 1 hour'), name: demo}
- {version: "1.34", end: $(at '320 days 1 hour'), name: demo}
YAML
