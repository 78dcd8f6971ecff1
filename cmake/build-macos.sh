#!/usr/bin/env bash
# Usage: cmake/build-macos.sh [TARGET...]
# On Linux, compiles and links the program and its unit tests for macOS on arm64, in build/macos/.
# It proves that the source builds there. The result is not optimised, and is not for shipping.
set -euo pipefail
source "$(dirname "$0")/common.sh"
arch=$(host_architecture)
source "$root/cmake/distribution.sh"

# This zig has libc++ 18, like Xcode 16, so it refuses what only a newer library has.
tool_packages=(zig=0.13 cli11 nlohmann_json utfcpp)
library_packages=(fmt spdlog openssl libcurl zlib yaml)
oldest_macos=14.0

key=$(sha256sum <<<"${tool_packages[*]} ${library_packages[*]} $oldest_macos")
kit=$dev_cache/macos-${key:0:12}
tools=$kit/tools
libraries=$kit/libraries
tree=$root/build/macos
export ZIG_GLOBAL_CACHE_DIR=$dev_cache/zig ZIG_LOCAL_CACHE_DIR=$tree/zig
export PATH=$kit/bin:$PATH PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig

# Usage: configure SOURCE TREE [CMake option...]
# CMake's probe of the pointer size passes a linker option that zig refuses.
configure() {
  quietly cmake -S "$1" -B "$2" -G Ninja -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 \
    -DCMAKE_C_COMPILER="$kit/cc" -DCMAKE_CXX_COMPILER="$kit/c++" -DCMAKE_AR="$kit/ar" \
    -DCMAKE_RANLIB="$kit/ranlib" -DCMAKE_INSTALL_NAME_TOOL=false -DCMAKE_SKIP_RPATH=ON \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DCMAKE_INSTALL_PREFIX="$libraries" \
    -DCMAKE_FIND_ROOT_PATH="$libraries" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY \
    -DCMAKE_SIZEOF_VOID_P=8 "${@:3}"
}

# CMake wants each tool as one word.
wrap_zig() {
  printf '#!/usr/bin/env bash\nexec %q %s "$@"\n' "$tools/bin/zig" "$*" >"$kit/$1"
  chmod +x "$kit/$1"
}

build_library() {
  configure "$1" "$kit/work/build-${1##*/}"
  quietly nice cmake --build "$kit/work/build-${1##*/}" --parallel "$jobs" --target install
}

make_kit() {
  command -v micromamba >/dev/null || die "this script needs micromamba on the PATH"
  rm -rf "$kit"
  mkdir -p "$kit/work" "$kit/bin"
  cd "$kit/work"
  say "installing from conda-forge into $kit: ${tool_packages[*]} ${library_packages[*]}"
  quietly micromamba create -y -p "$tools" -c conda-forge "${tool_packages[@]}"
  CONDA_OVERRIDE_OSX=$oldest_macos quietly micromamba create -y -p "$libraries" -c conda-forge \
    --platform osx-arm64 "${library_packages[@]}"
  # These libraries are only headers, and so the same for every system.
  cp -r "$tools"/include/{CLI,nlohmann,utf8*} "$libraries/include"
  cp -r "$tools/share/cmake" "$libraries/share"

  wrap_zig cc -target "aarch64-macos.$oldest_macos" -g0 -fno-sanitize=undefined
  wrap_zig c++ -target "aarch64-macos.$oldest_macos" -g0 -fno-sanitize=undefined
  wrap_zig ar
  wrap_zig ranlib
  # CMake asks this program for the system's version, and without one refuses shared libraries.
  printf '#!/bin/sh\necho %s\n' "$oldest_macos" >"$kit/bin/sw_vers"
  chmod +x "$kit/bin/sw_vers"

  open_package_lists
  sysroot=$kit/work target=macOS unpack_source_package pugixml
  exec 9>&-
  build_library pugixml
  build_library /usr/src/googletest
  cd "$kit"
  rm -rf work
  touch complete
}

need_packages cmake ninja-build pkg-config dpkg-dev file googletest
# CMake remembers where it found each library, so a new kit needs a new start.
[[ $(readlink "$tree/kit") == "$kit" ]] || rm -rf "$tree"
mkdir -p "$tree"
ln -sfn "$kit" "$tree/kit"
[[ -e $kit/complete ]] || make_kit

say "building for macOS"
configure "$root" "$tree" -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=ON
nice cmake --build "$tree" --parallel "$jobs" --target "${@:-all}"
(($# == 0)) || exit 0

for program in argocd-k8s-auth unit-tests; do
  kind=$(file --brief "$tree/$program")
  [[ $kind == "Mach-O 64-bit arm64 executable"* ]] || die "build/macos/$program is $kind"
  say "linked build/macos/$program: $kind"
done
