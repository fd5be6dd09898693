#!/bin/sh
# The steps of action.yml. POSIX shell, since a job's container may have no bash.
set -eu

fail() {
  echo "::error::rollcall: $*"
  exit 2
}

# GitHub does not enforce `required`.
[ -n "$INPUT_TARBALL" ] || fail "the input tarball is empty"
[ -n "$INPUT_SHA256" ] || fail "the input sha256 is empty; copy the tarball's checksum from SHA256SUMS"

folder=$(mktemp -d "$RUNNER_TEMP/rollcall.XXXXXX")
tarball=$folder/tarball
case $INPUT_TARBALL in
  *://*)
    if command -v curl >/dev/null; then
      curl -fsSL --retry 3 -o "$tarball" "$INPUT_TARBALL"
    else
      wget -q -O "$tarball" "$INPUT_TARBALL"
    fi
    ;;
  *) cp -- "$INPUT_TARBALL" "$tarball" ;;
esac || fail "cannot get the tarball"
found=$(sha256sum "$tarball" | cut -d ' ' -f 1)
[ "$found" = "$(echo "$INPUT_SHA256" | tr -d ' \r\n' | tr A-F a-f)" ] ||
  fail "the tarball's checksum is $found, which is not the input sha256"
tar -xzf "$tarball" -C "$folder" --strip-components 1
rm "$tarball"
"$folder/bin/rollcall" version || fail "the tarball does not run on this $(uname -sm) runner"
echo "$folder/bin" >>"$GITHUB_PATH"
[ -n "$INPUT_WAIT" ] || exit 0

[ -z "$INPUT_SERVER" ] || export ROLLCALL_SERVER="$INPUT_SERVER"
[ -z "$INPUT_TOKEN" ] || export ROLLCALL_TOKEN="$INPUT_TOKEN"
if [ -n "$INPUT_CA" ]; then
  export ROLLCALL_TLS_CA="$folder/ca.crt"
  printf '%s\n' "$INPUT_CA" >"$ROLLCALL_TLS_CA"
fi
export ROLLCALL_LABEL="${ROLLCALL_LABEL:-$GITHUB_REPOSITORY run $GITHUB_RUN_ID}"

# xargs understands quotes, and unlike eval it runs nothing that the text contains.
printf '%s\n' "$INPUT_WAIT" | xargs printf '%s\n' >"$folder/arguments" ||
  fail "the input wait has an unmatched quote"
set --
while IFS= read -r word; do set -- "$@" "$word"; done <"$folder/arguments"

code=0
"$folder/bin/rollcall" wait --summary "$GITHUB_STEP_SUMMARY" "$@" || code=$?
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
exit "$code"
