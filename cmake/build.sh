#!/usr/bin/env bash
# Usage: cmake/build.sh [CMake option...]
# Builds build/argocd-k8s-auth: the static binary, or one on shared libraries when the static
# build's inputs cannot be had. It prints the folder that it built in.
set -euo pipefail
source "$(dirname "$0")/common.sh"
cd "$root"

need_packages "${build_tools[@]}"
if cmake/sysroot.sh "$(host_architecture)" >/dev/null; then
  cmake/build-static.sh "$@" >&2
  echo "build/static-$(host_architecture)"
  exit
fi

say "the static build's inputs cannot be had, so this build uses the system's shared libraries"
need_packages "${shared_libraries[@]}"
build_preset plain "$@" >&2
install build/plain/argocd-k8s-auth build/argocd-k8s-auth
echo build/plain
