#!/usr/bin/env bash
# Writes the files that are committed but derived from others. Run from the checkout's root.
# usage: generate.sh ROLLCALL [OUTPUT_ROOT]
set -euo pipefail
rollcall=$1
output=${2:-.}
mkdir -p "$output/docs/reference" "$output/deploy/helm/rollcall/files"

"$rollcall" __reference >"$output/docs/reference/commands.md"

{
  cat <<'TEXT'
# Written by ./dev generate, from rbac.yaml in each provider's folder.
# What Rollcall reads, by provider. The verbs are get, list and watch, unless a rule says otherwise.
# Rules under `namespaced` can be confined to some namespaces. `nodes` is always granted.
TEXT
  for rules in services/providers/*/rbac.yaml; do
    provider=$(basename "$(dirname "$rules")")
    printf '\n%s:\n' "${provider//_/-}"
    tail -n +2 "$rules" | sed 's/^./  &/'
  done
} >"$output/deploy/helm/rollcall/files/permissions.yaml"
