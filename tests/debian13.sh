#!/usr/bin/env bash
# Usage: tests/debian13.sh [COMMAND]
# Runs the README's two commands, or COMMAND, on a fresh Debian 13: a debootstrap root with a clone
# of HEAD. It needs root. The root is made anew each time, unless COMMAND is given.
set -euo pipefail
source "$(dirname "$0")/../cmake/common.sh"

((EUID == 0)) || die "debootstrap and pivot_root need root"
system=$dev_cache/debian13
checkout=/root/clone

# Usage: mirror_of LABEL. The root uses the mirrors that this machine uses.
mirror_of() {
  # shellcheck disable=SC2016  # apt fills this in
  apt-get indextargets --format '$(REPO_URI)' 'Identifier: Packages' "Label: $1" | sort -u | head -1
}

make_system() {
  need_packages debootstrap debian-archive-keyring git
  local main security
  main=$(mirror_of Debian) security=$(mirror_of Debian-Security)
  [[ -n $main && -n $security ]] || die "apt has no lists of Debian's mirrors: run apt-get update"
  rm -rf --one-file-system "$system"
  say "installing Debian 13 in $system"
  quietly debootstrap --variant=minbase --include=ca-certificates,git trixie "$system" "$main"
  printf 'deb %s %s main\n' "$main" trixie "$main" trixie-updates "$security" trixie-security \
    >"$system/etc/apt/sources.list"
  cp /etc/hosts "$system/etc/hosts"
}

# Runs in a mount namespace of its own. A chroot would not do: the tests make user namespaces.
enter() {
  local folder
  mount --bind "$system" "$system"
  # The peers are the same programs on any system, and take long to install.
  for folder in /dev /proc /sys "$peers"; do
    mkdir -p "$folder" "$system$folder"
    mount --rbind "$folder" "$system$folder"
  done
  cd "$system"
  pivot_root . mnt
  umount --lazy /mnt
  cd "$checkout"
  exec env -i HOME=/root PATH=/usr/sbin:/usr/bin K8S_AUTH_PEERS="$peers" bash -ec "$1"
}

if [[ ${1:-} == --enter ]]; then
  enter "$2"
fi
[[ $# -gt 0 && -d $system$checkout ]] || make_system
[[ -d $system$checkout ]] || git init -q "$system$checkout"
git -C "$system$checkout" fetch -q "$root" HEAD
git -C "$system$checkout" checkout -q --force FETCH_HEAD
exec unshare --mount "$0" --enter "${1:-examples/quickstart.sh && tests/run.sh peers}"
