#!/bin/sh
# Measures the binary beside its peers: run.sh [-n REPETITIONS] [SCENARIO...]
# K8S_AUTH_BINARY and K8S_AUTH_PEERS mean what they do to tests/pytest.sh. Use an idle machine.
set -eu
cd "$(dirname "$0")/../.."
PYTHONPATH=tests exec tests/support/loopback-only.sh /usr/bin/python3 -m benchmark "$@"
