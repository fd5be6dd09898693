# shellcheck shell=bash disable=SC2034
# Installs what ./dev needs. Sourced, not run.

LIBRARY_PACKAGES=(
  libabsl-dev libprotobuf-dev libgrpc++-dev
  libsqlite3-dev libpq-dev libspdlog-dev libcurl4-openssl-dev libssl-dev zlib1g-dev
  liblz4-dev libjemalloc-dev libjq-dev
  libsimdjson-dev libyaml-cpp-dev libcli11-dev libcpp-httplib-dev prometheus-cpp-dev
  nlohmann-json3-dev
)
BUILD_PACKAGES=(
  g++ cmake ninja-build ccache mold pkg-config protobuf-compiler protobuf-compiler-grpc
  "${LIBRARY_PACKAGES[@]}" libgtest-dev libgmock-dev libbenchmark-dev
)
CROSS_PACKAGES=(g++-aarch64-linux-gnu qemu-user)
# Unpacked for arm64, not installed. gRPC's CMake package wants its compiler plugins to be there.
SYSROOT_PACKAGES=("${LIBRARY_PACKAGES[@]}" libstdc++-12-dev protobuf-compiler-grpc busybox-static)
PACKAGING_PACKAGES=(
  busybox-static ca-certificates dpkg-dev file python3-pip python3-setuptools python3-wheel umoci
)
SERVER_PACKAGES=(etcd-server openssl util-linux curl postgresql-15 libnss-wrapper)
TEST_PACKAGES=(
  "${PACKAGING_PACKAGES[@]}" "${SERVER_PACKAGES[@]}" chromium haproxy nginx-light
  prometheus prometheus-alertmanager
  python3-pytest python3-grpcio python3-protobuf python3-yaml
  zsh fish mandoc cmark-gfm systemd protoc-gen-go protoc-gen-go-grpc
)
LINT_PACKAGES=("${PACKAGING_PACKAGES[@]}" clang-format clang-tidy shellcheck jq mypy python3-typeshed)

# The programs that Debian lacks, and their conda-forge packages.
declare -A CONDA_PACKAGES=(
  [kube-apiserver]='kubernetes-server=1.34'
  [kubectl]='kubernetes-client=1.34'
  [grpcurl]=grpcurl
  [buf]=buf
  [helm]=kubernetes-helm
  [terraform]=terraform
  [actionlint]=actionlint
  [ruff]=ruff
)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/rollcall

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian, so install the equivalents of these packages yourself: $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "dev: installing ${missing[*]}" >&2
  if [ "$(id -u)" -ne 0 ]; then
    sudo=(sudo)
    command -v sudo >/dev/null || {
      echo "dev: there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
      exit 1
    }
  fi
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs the tools that format, lint and test the dashboard.
install_node_modules() {
  command -v npm >/dev/null || install_packages nodejs npm
  [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund
}

# Puts each program on PATH, installing it from conda-forge if it is missing. If that is not possible,
# prints a warning, and the steps that need the program are skipped. In CI it fails instead.
find_tools() {
  local tool conda prefix
  conda=$(command -v micromamba || command -v mamba || command -v conda || true)
  for tool in "$@"; do
    command -v "$tool" >/dev/null && continue
    prefix=$CACHE/tools/$tool
    if [ ! -x "$prefix/bin/$tool" ] && [ -n "$conda" ]; then
      echo "dev: installing $tool from conda-forge" >&2
      "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge \
        "${CONDA_PACKAGES[$tool]}" >/dev/null || true
    fi
    if [ -x "$prefix/bin/$tool" ]; then
      PATH=$PATH:$prefix/bin
      continue
    fi
    echo "dev: $tool is missing, so the steps that need it are skipped. Put it on PATH, or install" \
      "micromamba and run this again to get ${CONDA_PACKAGES[$tool]} from conda-forge." >&2
    [ -z "${CI:-}" ] || exit 1
  done
}
