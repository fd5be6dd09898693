#!/usr/bin/env bash
# Packages what is in BUILD, in BUILD/packages. Each KIND is deb, tarball, image or wheel. The krew
# manifest gives the tarballs' address as URL/FILE. Run from the repository root.
#   scripts/package.sh [--url URL] BUILD KIND...
set -euo pipefail
shopt -s nullglob inherit_errexit
umask 022
url=
if [ "$1" = --url ]; then
  url=${2:+${2%/}/}
  shift 2
fi
build=$(realpath "$1")
shift
out=$build/packages
# Both architectures share one manifest and one list of checksums.
[ ! -d "$build/sysroot" ] || out=$PWD/build/packages
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

version=$(sed -n 's/^project(Rollcall VERSION \([^ ]*\).*/\1/p' CMakeLists.txt)
declare -A ARCHITECTURES=([x86_64]=amd64 [aarch64]=arm64)
sysroot=
machine=$(uname -m)
if [ -d "$build/sysroot" ]; then
  sysroot=$build/sysroot
  machine=aarch64
fi
name=rollcall-$version-linux-$machine
tree=$work/$name
licences=$tree/share/doc/rollcall/licences

deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$work" >"$work/log" || {
    cat "$work/log" >&2
    exit 1
  }
  rm -f "$out"/*.deb
  mv "$work"/*.deb "$out"
}

query() { dpkg-query --admindir="$sysroot/var/lib/dpkg" "$@"; }

# Prints the path of a shared library.
find_library() {
  realpath --canonicalize-existing --quiet "$sysroot"{/usr,}/lib/"$machine"-linux-gnu/"$1" | head -n 1 || true
}

# Prints a row of libraries.tsv, given how a Debian package is included and its name.
describe() {
  # shellcheck disable=SC2016
  query --show --showformat '${Package}\t${Version}\t${source:Package}\t${source:Version}\n' "$2" |
    sed -n "1s/\$/\t$1/p"
}

# Copies the shared libraries that a file needs, and those that they need, to the tree.
bundle_libraries_of() {
  local library path
  for library in $(readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    [[ ! -e $tree/lib/rollcall/$library && $library != ld-linux* ]] || continue
    path=$(find_library "$library")
    [ -n "$path" ] || {
      echo "dev: cannot find $library, which $1 needs" >&2
      exit 1
    }
    cp "$path" "$tree/lib/rollcall/$library"
    # dpkg may list the path with or without /usr.
    printf '%s\n' {/usr,}"/lib/$machine-linux-gnu/${path##*/}" >>"$work/bundled"
    bundle_libraries_of "$path"
  done
}

# Makes the tree that the tarball and the image hold: the program, its shared libraries, glibc's
# loader, and a launcher that puts them together. It has no links, because krew refuses them.
make_tree() {
  [ ! -d "$tree" ] || return 0
  local program=$tree/lib/rollcall/rollcall loader package paths
  cmake --install "$build" --prefix "$tree" --component runtime --strip >/dev/null
  mkdir -p "$tree/lib/rollcall/loader"
  mv "$tree/bin/rollcall" "$program"
  rm "$tree/bin/kubectl-rollcall"
  "$machine-linux-gnu-strip" -o "$tree/bin/rollcall" "$build/rollcall_launcher"
  cp "$tree/bin/rollcall" "$tree/bin/kubectl-rollcall"
  loader=$(readelf --program-headers "$program" | sed -n 's|.*interpreter: .*/\(.*\)\]|\1|p')
  cp "$(find_library "$loader")" "$tree/lib/rollcall/loader/rollcall"
  bundle_libraries_of "$program"

  mapfile -t paths <"$work/bundled"
  {
    printf 'package\tversion\tsource\tsource version\tincluded as\n'
    for package in "$licences"/*; do describe static "${package##*/}"; done
    for package in $(query --search "${paths[@]}" 2>/dev/null | cut -d : -f 1 | sort -u); do
      describe shared "$package"
      cp "$sysroot/usr/share/doc/$package/copyright" "$licences/$package"
    done
  } >"$tree/share/doc/rollcall/libraries.tsv"
  cp -r --dereference /usr/share/common-licenses "$licences"
  cp "$tree/share/doc/rollcall/libraries.tsv" "$out/$name.libraries.tsv"
}

archive() { tar --create --owner 0 --group 0 --numeric-owner --sort name "$@"; }

tarball() {
  make_tree
  archive --gzip --file "$out/$name.tar.gz" -C "$work" "$name"
}

# Leaves the image's files in BUILD/image, which deploy/Dockerfile copies.
image() {
  make_tree
  local root=$build/image image=$work/layout:$version applet
  local docs=$root/opt/rollcall/share/doc/rollcall
  rm -rf "$root"
  mkdir -p "$root"/{bin,etc/ssl/certs,opt}
  mkdir -m 1777 "$root/tmp"
  cp -r "$tree" "$root/opt/rollcall"
  # Debian's CAs, without those that were added to this machine.
  awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
  echo 'rollcall:x:65532:65532::/tmp:/bin/sh' >"$root/etc/passwd"
  echo 'rollcall:x:65532:' >"$root/etc/group"
  # Enough for `kubectl exec` and `kubectl cp` to take a backup out of a pod.
  cp "$sysroot/bin/busybox" "$root/bin"
  for applet in cat ls rm sh tar test; do ln -s busybox "$root/bin/$applet"; done
  cp "$sysroot/usr/share/doc/busybox-static/copyright" "$docs/licences/busybox-static"
  cp /usr/share/doc/ca-certificates/copyright "$docs/licences/ca-certificates"
  describe program busybox-static >>"$docs/libraries.tsv"

  archive --file "$work/layer.tar" -C "$root" .
  umoci init --layout "$work/layout"
  umoci new --image "$image"
  umoci raw add-layer --image "$image" "$work/layer.tar"
  umoci config --image "$image" --os linux --architecture "${ARCHITECTURES[$machine]}" \
    --config.user 65532:65532 --config.env PATH=/opt/rollcall/bin:/bin --config.entrypoint rollcall \
    --config.label "org.opencontainers.image.version=$version"
  umoci gc --layout "$work/layout"
  archive --mode a+rX --file "$out/$name.oci.tar" -C "$work/layout" blobs index.json oci-layout
}

# Builds in a copy, because setuptools writes into the source directory.
wheel() {
  cp -r --parents clients/python proto "$work"
  cp LICENSE "$work/clients/python"
  rm -f "$out"/*.whl
  /usr/bin/python3 -m pip wheel --quiet --no-index --no-deps --no-build-isolation \
    --wheel-dir "$out" "$work/clients/python"
}

# Lists the tarball of each architecture that has been built.
krew_manifest() {
  local file machine
  cat <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rollcall
spec:
  version: v$version
  shortDescription: Wait until a node rollout is really finished
  description: |
    Waits until every machine of a pool or cluster is up to date and ready,
    and explains what blocks the rollout until then.
  platforms:
YAML
  for file in "$@"; do
    machine=${file##*-}
    cat <<YAML
    - selector:
        matchLabels: {os: linux, arch: ${ARCHITECTURES[${machine%.tar.gz}]}}
      uri: "$url$file"
      sha256: "$(sha256sum "$file" | cut -d ' ' -f 1)"
      files:
        - {from: "${file%.tar.gz}/*", to: .}
      bin: bin/rollcall
YAML
  done
}

for kind in "$@"; do
  case $kind in
    deb | tarball | image | wheel) "$kind" ;;
    *)
      echo "dev: there is no package '$kind'; give deb, tarball, image or wheel" >&2
      exit 2
      ;;
  esac
done

cd "$out"
find . -name 'rollcall-*-linux-*' ! -name "rollcall-$version-linux-*" -delete
if [[ " $* " == *" tarball "* ]]; then krew_manifest rollcall-*.tar.gz >rollcall.yaml; fi
sha256sum -- *rollcall* >SHA256SUMS
