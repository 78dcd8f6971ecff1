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
tree=$root/build/static-$arch
build_statically "$tree" "$target" "$sysroot" "$@"

binary=$tree/argocd-k8s-auth
if [[ $arch == "$host" ]]; then
  install "$binary" "$root/build/argocd-k8s-auth"
  binary=$root/build/argocd-k8s-auth
fi
say "built ${binary#"$root/"} ($(($(stat -c %s "$binary") / 1024)) KiB)"
