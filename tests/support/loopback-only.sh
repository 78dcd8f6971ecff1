#!/bin/sh
# Runs a command in a new network namespace that has only loopback.
set -eu

# A user namespace makes us root, and pytest names its temporary folder after the user.
export USER="${USER:-uid-$(id -u)}"
namespaces=-n
[ "$(id -u)" = 0 ] || namespaces=-rn
if ! unshare "$namespaces" true; then
  echo "cannot create a network namespace: allow user namespaces, or run this as root" >&2
  exit 1
fi
ip=$(PATH=$PATH:/usr/sbin:/sbin command -v ip) || { echo "ip is missing: install iproute2" >&2; exit 1; }
exec unshare "$namespaces" sh -c "$ip link set lo up && exec \"\$@\"" sh "$@"
