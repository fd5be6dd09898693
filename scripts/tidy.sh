#!/usr/bin/env bash
# Runs clang-tidy on one source file, unless it has passed before with the same contents, headers,
# checks and tool. Run from the repository root.
set -euo pipefail
file=$1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rollcall/tidy
mkdir -p "$cache"

command=$(jq -r --arg file "$PWD/$file" '.[] | select(.file == $file) | .command' build/compile_commands.json)
if [ -z "$command" ]; then
  echo "$file is in no CMake target" >&2
  exit 1
fi
# Running the compile command with -M in place of its output lists the headers. Paths are made
# relative, so that two checkouts share results.
key=$(
  {
    clang-tidy --version
    cat .clang-tidy
    echo "${command//$PWD/}"
    eval "${command%% -o *} -M $(printf %q "$file")" | tr -s ' \\\n' '\n' | tail -n +2 | xargs cat
  } | sha256sum | cut -d ' ' -f 1
)
[ ! -e "$cache/$key" ] || exit 0

# Huge pages and delayed template parsing cut the two main costs: page faults, and library templates
# that are never instantiated.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
if ! report=$(clang-tidy --quiet -p build --extra-arg=-fdelayed-template-parsing "$file" 2>&1); then
  echo "$report" >&2
  exit 1
fi
touch "$cache/$key"
