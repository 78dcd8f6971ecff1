#!/usr/bin/env bash
# Usage: tests/peers.sh [linux] [windows]
# Installs the real programs that the tests compare with, and run the plugin from.
set -euo pipefail
source "$(dirname "$0")/../cmake/common.sh"
cd "$root"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Usage: install_from_conda PREFIX PACKAGE[=VERSION]...
install_from_conda() {
  local package missing=()
  for package in "${@:2}"; do
    compgen -G "$1/conda-meta/${package%=*}-[0-9]*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! command -v micromamba >/dev/null; then
    say "without micromamba, the tests that need these may be skipped: ${missing[*]}"
    return
  fi
  local action=create
  [[ ! -d $1/conda-meta ]] || action=install
  say "installing from conda-forge into $1: ${missing[*]}"
  quietly micromamba "$action" -y -p "$1" -c conda-forge "${missing[@]}"
}

# npm's oidc-provider, with the versions and hashes of its lock file.
install_oidc_provider() {
  local wanted=tests/integration/oidc/peer prefix=$peers/oidc-provider
  type node npm &>/dev/null || need_packages nodejs npm
  # It needs Node.js 20.18, which is newer than Debian 12's.
  node -e 'URL.parse("a:b")' 2>/dev/null || install_from_conda "$peers" nodejs
  ! cmp -s "$wanted/package-lock.json" "$prefix/installed.json" || return 0
  say "installing from npm into $prefix: oidc-provider"
  mkdir -p "$prefix"
  cp "$wanted"/package*.json "$prefix"
  quietly npm ci --prefix "$prefix" --ignore-scripts --no-audit --no-fund
  cp "$wanted/package-lock.json" "$prefix/installed.json"
}

# Usage: unpack_from_debian PACKAGE PROGRAM...
# Installing a server's package would start it, now and at each boot, so it is only unpacked.
unpack_from_debian() {
  local program folder=$scratch/$1
  [[ ! -x $peers/bin/$2 ]] || return 0
  say "unpacking from Debian into $peers: $1"
  mkdir -p "$folder" "$peers/bin"
  cd "$folder"
  apt-get download -qq "$1" 2>/dev/null ||
    { as_root apt-get update -qq && quietly apt-get download "$1"; }
  dpkg-deb --extract ./*.deb .
  for program in "${@:2}"; do cp "usr/bin/$program" "$peers/bin"; done
  cd "$root"
}

# It needs its libraries, whose names differ between releases, its modules and its schema.
install_glewlwyd() {
  local libraries
  mapfile -t libraries < <(apt-cache depends glewlwyd | awk '/Depends: lib/ { print $2 }')
  need_packages "${libraries[@]}"
  unpack_from_debian glewlwyd glewlwyd
  [[ ! -d $scratch/glewlwyd ]] || cp -rT "$scratch/glewlwyd/usr" "$peers/glewlwyd"
}

# Nobody packages it, so it is built from Debian's source. Unoptimised, that takes a minute or two.
install_kubectl_for_windows() (
  [[ ! -e $peers/windows/kubectl.exe ]] || return 0
  need_packages golang-go dpkg-dev
  arch=amd64 target=windows sysroot=$scratch
  source cmake/distribution.sh
  open_package_lists
  exec 9>&-
  mkdir -p "$scratch/go/src/k8s.io"
  cd "$scratch/go/src/k8s.io"
  unpack_source_package kubernetes
  cd kubernetes
  quietly env GOOS=windows GOARCH=amd64 CGO_ENABLED=0 GO111MODULE=off GOPATH="$scratch/go" \
    GOCACHE="$scratch/go/cache" go build -gcflags='all=-N -l' -ldflags='-s -w' \
    -o "$peers/windows/kubectl.exe" ./cmd/kubectl
)

for_linux() {
  install_from_conda "$peers" etcd kubernetes-server kubernetes-client kubelogin awscli \
    google-auth requests vault opentofu kustomize actionlint kubectl-krew
  install_from_conda "$peers/argocd-3.4" argocd-cli=3.4.3
  install_from_conda "$peers/argocd-2.12" argocd-cli=2.12.3
  install_from_conda "$peers/gcloud" google-cloud-sdk
  install_from_conda "$peers/terraform" terraform-provider-{aws,azuread,azurerm,google} \
    terraform-provider-{kubernetes,vault}
  install_from_conda "$peers/powershell" powershell
  install_oidc_provider
  install_glewlwyd
  unpack_from_debian prometheus prometheus promtool
  unpack_from_debian prometheus-pushgateway prometheus-pushgateway
  unpack_from_debian gnome-keyring gnome-keyring-daemon
}

for_windows() {
  install_from_conda "$peers" etcd kubernetes-server kubernetes-client
  install_from_conda "$peers/powershell" powershell
  install_kubectl_for_windows
}

for system in "${@:-linux}"; do "for_$system"; done
