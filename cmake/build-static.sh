#!/usr/bin/env bash
# Usage: cmake/build-static.sh [amd64|arm64] [CMake option...]
# Builds the release binary, fully static, in build/static-ARCH/. The one for this machine is
# also left at build/argocd-k8s-auth.
set -euo pipefail
source "$(dirname "$0")/common.sh"

host=$(host_architecture)
arch=$host
if [[ $# -gt 0 && $1 != -D* ]]; then
  arch=$1
  shift
fi
target=$(triplet "$arch")

[[ $arch == "$host" ]] || build_tools+=("crossbuild-essential-$arch")
need_packages "${build_tools[@]}"
sysroot=$("$root/cmake/sysroot.sh" "$arch")

# CMake remembers where it found each library, so a new sysroot needs a new start.
tree=$root/build/static-$arch
[[ $(readlink "$tree/sysroot") == "$sysroot" ]] || rm -rf "$tree"
mkdir -p "$tree"
ln -sfn "$sysroot" "$tree/sysroot"

say "building argocd-k8s-auth for $arch"
quietly cmake -S "$root" -B "$tree" -G Ninja --toolchain "$root/cmake/StaticToolchain.cmake" \
  -DK8S_AUTH_TRIPLET="$target" -DK8S_AUTH_SYSROOT="$sysroot" -DK8S_AUTH_STATIC=ON \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=OFF "$@"
# glibc warns that these functions may load the host's modules. The program turns that off.
cmake --build "$tree" --parallel "$jobs" |
  sed -uE "/in statically linked applications/d; /\.o\)?: (in function|note: the message above)/d"

binary=$tree/argocd-k8s-auth
if [[ $arch == "$host" ]]; then
  install "$binary" "$root/build/argocd-k8s-auth"
  binary=$root/build/argocd-k8s-auth
fi
say "built ${binary#"$root/"} ($(($(stat -c %s "$binary") / 1024)) KiB)"
