#!/usr/bin/env bash
# Usage: cmake/sysroot.sh ARCH
# Prints the path of a folder that holds every library of the static build, making it if need be.
set -euo pipefail
shopt -s inherit_errexit
source "$(dirname "$0")/common.sh"

arch=${1:?usage: cmake/sysroot.sh amd64|arm64}
target=$(triplet "$arch")
source "$root/cmake/distribution.sh"

binary_packages=(libssl-dev libyaml-dev libpugixml-dev libcli11-dev nlohmann-json3-dev
  libspdlog-dev libutfcpp-dev libgtest-dev libgmock-dev libc6-dev ca-certificates)
# The packaged libcurl.a needs GSSAPI, which cannot link statically, and fmt has no archive.
source_packages=(curl fmtlib)
library_flags="-O2 -fPIE -fstack-protector-strong -fstack-clash-protection"
library_flags+=" -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -ffunction-sections -fdata-sections"

# Prints the packages that OpenSSL's archive needs; newer distributions build in compression.
openssl_needs() {
  local flags
  flags=$(<"$libdir/pkgconfig/libcrypto.pc")
  [[ $flags != *" -lz "* ]] || echo zlib1g-dev
  [[ $flags != *-lzstd* ]] || echo libzstd-dev
  [[ $flags != *jitterentropy* ]] || echo libjitterentropy3-dev
}

# A cross compiler's own C library gets no security patches, so this one is linked in its place.
# The headers stay the compiler's.
unpack_libc() {
  unpack_binary_package libc6-dev libc
  mkdir -p "$sysroot/libc" "$sysroot/usr/share/doc"
  mv "libc/usr/lib/$target"/*.[ao] "$sysroot/libc"
  mv libc/usr/share/doc/libc6-dev "$sysroot/usr/share/doc"
  # On amd64 this one is a linker script, with the paths of an installed system.
  if grep -q '^GROUP' "$sysroot/libc/libm.a"; then
    sed -i "s#/usr/lib/$target/##g" "$sysroot/libc/libm.a"
  fi
}

fill_sysroot() {
  local package
  say "unpacking for $arch: ${binary_packages[*]}"
  for package in "${binary_packages[@]}"; do
    if [[ $package == libc6-dev ]]; then unpack_libc; else unpack_binary_package "$package"; fi
  done
  for package in $(openssl_needs); do unpack_binary_package "$package"; done
  rm -f "$libdir"/*.so
  cp -r "$sysroot/usr/include/$target/." "$sysroot/usr/include"
  build_curl
  build_source_package fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF
}

print_sysroot "$arch"
