#!/usr/bin/env bash
# Unpacks Debian's packages for another architecture, and all that they depend on, in DIRECTORY.
# Nothing is installed, so no package of this machine is replaced.
#   scripts/sysroot.sh ARCHITECTURE DIRECTORY PACKAGE...
set -euo pipefail
architecture=$1
root=$(realpath -m "$2")
shift 2
[ "$(cat "$root/packages.txt" 2>/dev/null)" != "$*" ] || exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial"
touch "$work/status"
apt=(
  apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  -o "Dir::State=$work" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work"
  -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)"
)
echo "dev: unpacking the libraries for $architecture in $root" >&2
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends "$@"

# The database lets dpkg-query say which package a file comes from.
database=$root/var/lib/dpkg
rm -f "$database/status"
mkdir -p "$database/info"
for deb in "$work"/archives/*.deb; do
  dpkg-deb --vextract "$deb" "$root" | sed 's|^\.||; s|/$||; /^$/d' \
    >"$database/info/$(dpkg-deb --field "$deb" Package).list"
  {
    dpkg-deb --field "$deb" Package Version Architecture Source Maintainer Description
    printf 'Status: install ok installed\n\n'
  } >>"$database/status"
done

# An absolute link would lead out of the directory.
find "$root" -type l -lname '/*' | while read -r link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
echo "$*" >"$root/packages.txt"
