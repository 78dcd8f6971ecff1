#!/bin/sh
# Runs the integration tests in a network namespace that has only loopback, so that neither the
# binary nor a peer can reach a cloud. The arguments go to pytest; paths start at the repository.
#
#   K8S_AUTH_BINARY  the binary under test (default: build/argocd-k8s-auth)
#   K8S_AUTH_PEERS   a prefix whose bin/ holds the real peers, searched before the PATH
set -eu
cd "$(dirname "$0")/.."

binary=${K8S_AUTH_BINARY:-build/argocd-k8s-auth}
if [ ! -x "$binary" ]; then
  echo "$binary does not exist: build it, or name another in K8S_AUTH_BINARY" >&2
  exit 1
fi
# Without bytecode on disk, each worker spends seconds on compiling the tests again.
unset PYTHONDONTWRITEBYTECODE
export K8S_AUTH_TEST_KEYS="$PWD/build/test-keys"
mkdir -p "$K8S_AUTH_TEST_KEYS"
exec tests/support/loopback-only.sh /usr/bin/python3 -m pytest -c tests/pytest.ini --rootdir=. "$@"
