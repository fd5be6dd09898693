#!/usr/bin/env bash
# Runs each fuzz target, as many at once as there are cores.
#   scripts/fuzz.sh BUILD_DIRECTORY [SECONDS] [TARGET...]
set -euo pipefail
fuzzer=$1/tests/fuzz/rollcall_fuzz
work=$1/fuzzing
seconds=${2:-600}
shift $(($# < 2 ? $# : 2))

run() {
  mkdir -p "$work/$1"
  if ROLLCALL_FUZZ_TARGET=$1 "$fuzzer" -max_total_time="$seconds" -timeout=30 -max_len=32768 \
    -artifact_prefix="$work/$1-" "$work/$1" >"$work/$1.log" 2>&1; then
    echo "$1: $(tail -n 1 "$work/$1.log")"
  else
    echo "$1: FAILED; see $work/$1.log"
    return 1
  fi
}
export -f run
export fuzzer work seconds
# shellcheck disable=SC2016
if [ $# -gt 0 ]; then printf '%s\n' "$@"; else "$fuzzer"; fi |
  xargs -n 1 -P "${JOBS:-$(nproc)}" bash -c 'run "$0"'
