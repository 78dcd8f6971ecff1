#!/usr/bin/env bash
# Usage: tests/dead-program.sh [pytest argument...]
# Runs the integration tests against two programs that do nothing: one exits with 0, and one kills
# itself. It fails if a test passes with either, since that test does not check the product.
# With no argument, it leaves out the files of tests that have passed before and are unchanged.
set -euo pipefail
source "$(dirname "$0")/../cmake/common.sh"
cd "$root"
(($#)) || set -- -p tests.support.unchanged

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch" # some tests run the program as another user

# Usage: check NAME C++-STATEMENT [pytest argument...]
# The program is static, so that the tests of the static binary are selected too.
check() {
  mkdir "$scratch/$1"
  local program=$scratch/$1/argocd-k8s-auth
  printf '#include <csignal>\nint main() { %s; }\n' "$2" | c++ -x c++ -static -o "$program" - &&
    K8S_AUTH_BINARY=$program K8S_AUTH_PASSED=$dev_cache/guard/$1 \
      tests/pytest.sh -q -p tests.support.dead_program --tb=short \
      --assert=plain -m "not peer_only and not real_argocd" "${@:3}"
}

check silent "return 0" "$@" >"$scratch/silent.log" 2>&1 &
silent=$!
check killed "std::raise(SIGKILL)" "$@" >"$scratch/killed.log" 2>&1 &
killed=$!

status=0
wait "$silent" || status=1
wait "$killed" || status=1
echo "With a program that exits with 0 in silence:"
cat "$scratch/silent.log"
echo "With a program that kills itself:"
cat "$scratch/killed.log"
exit "$status"
