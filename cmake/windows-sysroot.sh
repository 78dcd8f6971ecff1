#!/usr/bin/env bash
# Usage: cmake/windows-sysroot.sh
# Prints the path of a folder that holds every library of the Windows build, making it if need be.
set -euo pipefail
shopt -s inherit_errexit
source "$(dirname "$0")/common.sh"

arch=amd64
target=$(triplet windows)
source "$root/cmake/distribution.sh"

# These hold only headers, and so are the same for every system.
binary_packages=(libcli11-dev nlohmann-json3-dev libspdlog-dev libutfcpp-dev)
source_packages=(openssl curl fmtlib libyaml pugixml googletest)
library_flags="-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2 -D_WIN32_WINNT=0x0A00"

# Any user may make C:\usr\local on Windows, and so could plant a configuration or a module there.
# This OpenSSL loads no module, and its own folder is one that only administrators can write.
build_openssl() {
  unpack_source_package openssl
  cd openssl
  # shellcheck disable=SC2086  # several flags
  quietly ./Configure mingw64 --cross-compile-prefix="$target-" --prefix=/usr \
    --libdir="lib/$target" --openssldir=C:/Windows/System32/config/ssl $library_flags \
    no-{shared,module,dso,engine,autoload-config,tests,ui-console,comp,dtls,cmp,ts,srp}
  quietly make -j "$jobs" DESTDIR="$sysroot" install_dev
  cd ..
}

fill_sysroot() {
  local package
  for package in "${binary_packages[@]}"; do unpack_binary_package "$package"; done
  build_openssl
  build_curl
  build_source_package fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF
  build_source_package libyaml -DBUILD_TESTING=OFF -DINSTALL_LIB_DIR="lib/$target"
  # Its CMake build writes no such file.
  printf '%s\n' Name:\ yaml Description:\ YAML Version:\ 0.2 "Cflags: -DYAML_DECLARE_STATIC" \
    "Libs: -L/usr/lib/$target -lyaml" >"$libdir/pkgconfig/yaml-0.1.pc"
  build_source_package pugixml
  build_source_package googletest
}

print_sysroot windows
