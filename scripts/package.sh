#!/usr/bin/env bash
# Builds packages in BUILD/packages. Each KIND is deb, tarball or wheel. Run from the repository root.
#   scripts/package.sh BUILD KIND...
set -euo pipefail
umask 022
build=$(realpath "$1")
shift
out=$build/packages
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$work" >"$work/log" || {
    cat "$work/log" >&2
    exit 1
  }
  rm -f "$out"/*.deb
  mv "$work"/*.deb "$out"
}

# Prints the Debian package that owns a library. dpkg may list the path with or without /usr.
owner() {
  local path
  path=$(realpath "$1")
  { dpkg-query --search "$path" || dpkg-query --search "${path#/usr}"; } 2>/dev/null | cut -d : -f 1
}

# Bundles the binary with all its shared libraries except glibc, which must come from the host.
tarball() {
  local name root library package
  name=$("$build/rollcall" version | tr ' ' -)-linux-$(uname -m)
  root=$work/$name
  cmake --install "$build" --prefix "$root" --component runtime --strip >/dev/null
  mkdir -p "$root/lib/rollcall" "$root/share/doc/rollcall/licences"
  for library in $(ldd "$build/rollcall" | awk '$2 == "=>" { print $3 }'); do
    package=$(owner "$library")
    [ "$package" != libc6 ] || continue
    cp --dereference "$library" "$root/lib/rollcall"
    cp "/usr/share/doc/$package/copyright" "$root/share/doc/rollcall/licences/$package"
  done
  cp -r /usr/share/common-licenses "$root/share/doc/rollcall/licences"
  # An RPATH, unlike a RUNPATH, also applies to the libraries' own dependencies.
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib/rollcall' "$root/bin/rollcall"
  rm -f "$out"/*.tar.gz
  tar --owner 0 --group 0 --sort name -czf "$out/$name.tar.gz" -C "$work" "$name"
}

# Builds in a copy, because setuptools writes into the source directory.
wheel() {
  cp -r --parents clients/python proto "$work"
  cp LICENSE "$work/clients/python"
  rm -f "$out"/*.whl
  /usr/bin/python3 -m pip wheel --quiet --no-index --no-deps --no-build-isolation \
    --wheel-dir "$out" "$work/clients/python"
}

for kind in "$@"; do
  case $kind in
    deb | tarball | wheel) "$kind" ;;
    *)
      echo "dev: there is no package '$kind'; give deb, tarball or wheel" >&2
      exit 2
      ;;
  esac
done
