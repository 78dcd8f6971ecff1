# shellcheck shell=bash disable=SC2034,SC2154,SC2164  # see the scripts that source this, with set -e
# How we get the distribution's libraries and sources, with its security patches. It goes through
# package lists of our own, so the machine's apt is not touched. Sourced, not run.

apt_state=$dev_cache/apt-$arch

private() {
  "$1" -o Dir::Etc::SourceList="$apt_state/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$apt_state/lists" -o Dir::State::status=/dev/null \
    -o Dir::Cache="$apt_state/cache" -o APT::Sandbox::User="$(id -un)" \
    -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o Acquire::Languages=none \
    -c "$apt_state/apt.conf" "${@:2}"
}

# Prints the machine's sources of the distribution itself, for binary and source packages. apt takes
# a version from the first source that lists it, and a mirror may list a patched one before it has
# the files. So the security suite, which publishes them, comes first.
distribution_sources() {
  local origin keyring
  for origin in Debian Ubuntu; do
    keyring=/usr/share/keyrings/${origin,}-archive-keyring.gpg
    # shellcheck disable=SC2016  # apt fills these in
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
      'Identifier: Packages' "Origin: $origin" |
      sed -nE "/-(backports|proposed) /d; s#^(\S+)/ (\S+ (main|universe))\$#\1 \2#p" | sort -u |
      sed -E '/-security /!s/^/~/' | LC_ALL=C sort | sed 's/^~//' |
      sed -E "s#.*#deb [signed-by=$keyring] &\ndeb-src [signed-by=$keyring] &#"
  done
}

update_lists() {
  local stamp=$apt_state/updated
  [[ -z ${K8S_AUTH_REFRESH:-} && -n $(find "$stamp" -mtime -1 2>/dev/null) ]] && return
  say "reading the distribution's package lists for $arch"
  [[ -n $(distribution_sources) ]] || as_root apt-get update -qq >&2
  distribution_sources >"$apt_state/sources.list"
  [[ -s $apt_state/sources.list ]] || die "apt has no Debian or Ubuntu source on this machine"
  # The machine's hooks would act on the machine's own lists.
  printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success \
    >"$apt_state/apt.conf"
  if private apt-get update -qq --error-on=any >&2; then
    touch "$stamp"
  elif [[ -z ${K8S_AUTH_REFRESH:-} && -e $stamp ]]; then
    say "going on with the lists of $(date -r "$stamp" +%F)"
  else
    die "cannot read the $arch package lists from the sources in $apt_state/sources.list"
  fi
}

# They stay locked for as long as descriptor 9 is open.
open_package_lists() {
  mkdir -p "$apt_state/lists/partial" "$apt_state/cache/archives/partial"
  exec 9>"$apt_state/lock"
  flock 9
  update_lists
}

# packages.tsv, from which the SBOM is made, has a line for each: package, source, version.
# Usage: unpack_binary_package NAME [FOLDER]
unpack_binary_package() {
  quietly private apt-get download "$1"
  dpkg-deb -x "$1"_*.deb "${2:-$sysroot}"
  # shellcheck disable=SC2016  # dpkg-deb fills these in
  dpkg-deb -W --showformat='${Package}\t${source:Package}\t${Version}\n' "$1"_*.deb \
    >>"$sysroot/packages.tsv"
}

unpack_source_package() {
  quietly private apt-get source --download-only "$1"
  local version
  version=$(sed -n '/^Version: /{s///p;q}' "$1"_*.dsc)
  say "building $1 $version for $target"
  quietly dpkg-source -x "$1"_*.dsc "$1"
  install -D -m 644 "$1/debian/copyright" "$sysroot/usr/share/doc/$1/copyright"
  printf '%s\t%s\t%s\n' "$1" "$1" "$version" >>"$sysroot/packages.tsv"
}

# Usage: build_source_package NAME [CMake option...]
build_source_package() {
  unpack_source_package "$1"
  local flags="$library_flags -DNDEBUG -ffile-prefix-map=$PWD=."
  quietly cmake -S "$1" -B "$1-build" -G Ninja --toolchain "$root/cmake/StaticToolchain.cmake" \
    -DK8S_AUTH_TRIPLET="$target" -DK8S_AUTH_SYSROOT="$sysroot" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" -DBUILD_SHARED_LIBS=OFF \
    -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="lib/$target" "${@:2}"
  quietly env DESTDIR="$sysroot" cmake --build "$1-build" --target install
}

build_curl() {
  local feature options=(-DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DENABLE_THREADED_RESOLVER=ON
    -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none)
  for feature in OPENSSL_AUTO_LOAD_CONFIG ALTSVC COOKIES DOH HSTS NETRC NTLM WEBSOCKETS; do
    options+=("-DCURL_DISABLE_$feature=ON")
  done
  for feature in BUILD_{CURL_EXE,TESTING,EXAMPLES,LIBCURL_DOCS,MISC_DOCS} ENABLE_{,CURL_}MANUAL \
    CURL_{CA_FALLBACK,ZLIB,BROTLI,ZSTD,USE_LIBPSL,USE_LIBSSH2} USE_{LIBIDN2,NGHTTP2} \
    CURL_USE_SCHANNEL USE_WIN32_{LDAP,IDN}; do
    options+=("-D$feature=OFF")
  done
  build_source_package curl "${options[@]}"
}

# Usage: print_sysroot NAME
# Calls fill_sysroot if need be. The folder is named after the packages' versions, so a patched
# library gives a new one. K8S_AUTH_REFRESH=1 looks for patches now, not once a day.
print_sysroot() {
  local inputs key
  open_package_lists
  # Each line ends in a file's name, size and checksum.
  inputs=$({
    private apt-get download --print-uris "${binary_packages[@]}"
    private apt-get source -qq --print-uris "${source_packages[@]}"
  } | sed -n "s/^'[^ ]* //p")
  key=$(cat - "$0" "${BASH_SOURCE[0]}" <<<"$inputs $("$target-gcc" --version)" | sha256sum)
  sysroot=$dev_cache/sysroot-$1-${key:0:12}
  libdir=$sysroot/usr/lib/$target
  exec 9>"$dev_cache/sysroot-$1.lock" # in place of the lists' lock, which another build may need
  flock 9
  if [[ ! -e $sysroot/complete ]]; then
    rm -rf "$sysroot"
    mkdir -p "$sysroot/work"
    cd "$sysroot/work"
    fill_sysroot
    cd "$sysroot"
    rm -rf work
    touch complete
  fi
  echo "$sysroot"
}
