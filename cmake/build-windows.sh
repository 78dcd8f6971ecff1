#!/usr/bin/env bash
# Usage: cmake/build-windows.sh [CMake option...]
# On Debian, builds build/windows/argocd-k8s-auth.exe for amd64. It needs only Windows' own DLLs.
set -euo pipefail
source "$(dirname "$0")/common.sh"

need_packages "${build_tools[@]}" g++-mingw-w64-x86-64-posix make perl
sysroot=$("$root/cmake/windows-sysroot.sh")
tree=$root/build/windows
build_statically "$tree" "$(triplet windows)" "$sysroot" "$@"
say "built build/windows/argocd-k8s-auth.exe ($(($(stat -c %s "$tree/argocd-k8s-auth.exe") / 1024)) KiB)"
