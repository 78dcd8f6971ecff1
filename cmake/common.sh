# shellcheck shell=bash disable=SC2034  # the variables are for the scripts that source this
# What the build, test and release scripts share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
dev_cache=${K8S_AUTH_DEV_CACHE:-$HOME/.cache/argocd-k8s-auth-dev}
peers=${K8S_AUTH_PEERS:-$dev_cache/peers}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

build_tools=(g++ cmake ninja-build pkg-config dpkg-dev)
shared_libraries=(libcli11-dev nlohmann-json3-dev libcurl4-openssl-dev libssl-dev libspdlog-dev
  libfmt-dev libyaml-dev libpugixml-dev libutfcpp-dev)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  die "this command failed: $*"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo; as root, run: $*"
  fi
}

require_apt() {
  command -v apt-get >/dev/null ||
    die "this script needs Debian or Ubuntu; docs/building.md has the plain CMake build"
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  require_apt
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq || say "some package lists could not be updated; going on"
  quietly as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# Usage: build_preset NAME [CMake option...]. It builds in build/NAME.
build_preset() {
  quietly cmake --preset "$@"
  cmake --build --preset "$1" --parallel "$jobs" -- -k 0
}

# Usage: build_statically TREE TRIPLET SYSROOT [CMake option...]
build_statically() {
  # CMake remembers where it found each library, so a new sysroot needs a new start.
  [[ $(readlink "$1/sysroot") == "$3" ]] || rm -rf "$1"
  mkdir -p "$1"
  ln -sfn "$3" "$1/sysroot"

  say "building argocd-k8s-auth for $2"
  quietly cmake -S "$root" -B "$1" -G Ninja --toolchain "$root/cmake/StaticToolchain.cmake" \
    -DK8S_AUTH_TRIPLET="$2" -DK8S_AUTH_SYSROOT="$3" -DK8S_AUTH_STATIC=ON \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=OFF "${@:4}"
  # glibc warns that these functions may load the host's modules. The program turns that off.
  cmake --build "$1" --parallel "$jobs" -- -k 0 |
    sed -uE "/in statically linked applications/d; /\.o\)?: (in function|note: the message above)/d"
}

host_architecture() {
  require_apt
  dpkg --print-architecture
}

# Prints the GNU triplet of a Debian architecture.
triplet() {
  case $1 in
    amd64) echo x86_64-linux-gnu ;;
    arm64) echo aarch64-linux-gnu ;;
    windows) echo x86_64-w64-mingw32 ;;
    *) die "unknown architecture '$1': use amd64 or arm64" ;;
  esac
}
