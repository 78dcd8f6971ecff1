#!/usr/bin/env bash
# Usage: tests/run.sh [STAGE...]
# Installs what is missing, and runs the named stages. The default is lint and static, which need
# only Debian's packages.
#   lint       clang-format, shellcheck, flake8 and mypy
#   static     on the release binary, the unit tests and every integration test that needs no peer
#   peers      lint and static, with the real peers, the tests that wait for long, and actionlint
#   guard      checks that no test passes with a program that does nothing
#   sanitized  the tests under ASan and UBSan, on shared libraries, and a short run of each fuzzer
#   tidy       clang-tidy
#   windows    builds for Windows, and runs the unit tests and the tests for Windows under Wine
#   packages   builds a release, and logs in with each package and with a fresh clone's install
#   usual      all of the above, as CI runs them
#   coverage   the tests' line coverage
#   macos      compiles and links for macOS
#   debian13   the README's two commands on a fresh Debian 13; needs root
set -euo pipefail
source "$(dirname "$0")/../cmake/common.sh"
cd "$root"

stages=${*:-lint static}
stages=${stages/usual/peers guard sanitized tidy windows packages}
stages=${stages/peers/lint static peers}
known='lint|static|peers|guard|sanitized|tidy|windows|packages|coverage|macos|debian13'
for stage in $stages; do
  [[ $stage =~ ^($known)$ ]] || die "there is no stage '$stage'; the top of $0 lists them"
done
wanted() { [[ " $stages " == *" $1 "* ]]; }
needs_peers() { wanted peers || wanted guard || wanted coverage || wanted packages; }
needs_mingw() { wanted windows || wanted tidy || wanted packages; }

scratch=$(mktemp -d)
declare -A background=()
trap 'kill -- "${background[@]/#/-}" 2>/dev/null || true; rm -rf "$scratch"' EXIT
export K8S_AUTH_PEERS=$peers
export ASAN_OPTIONS=handle_sigill=1 # reports the checks that trap
# A fresh checkout compiles only the layers that have changed. Precompiled headers need the leeway.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$dev_cache/ccache CCACHE_MAXSIZE=2G
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime

install_debian_packages() {
  local packages=("${build_tools[@]}" "${shared_libraries[@]}" git ca-certificates ccache
    libgtest-dev libgmock-dev clang-format shellcheck flake8 mypy
    python3-pytest python3-pytest-xdist python3-cryptography python3-yaml
    iproute2 strace faketime openssl)
  ! needs_peers || packages+=(redis-server zsh fish mandoc dbus-daemon dbus-bin libsecret-tools
    libgcr-base-3-1) # the last is for gnome-keyring
  ! wanted sanitized || packages+=(clang libclang-rt-dev)
  ! wanted tidy || packages+=(clang clang-tidy)
  ! wanted coverage || packages+=(gcovr)
  ! needs_mingw || packages+=(g++-mingw-w64-x86-64-posix make perl)
  ! wanted windows || packages+=(wine wine64)
  ! wanted packages || packages+=(qemu-user-static skopeo umoci "crossbuild-essential-$(foreign)"
    zip unzip ruby)
  need_packages "${packages[@]}"
}

foreign() { if [[ $(host_architecture) == amd64 ]]; then echo arm64; else echo amd64; fi; }

# Usage: step TITLE COMMAND...
# A failure is noted for the summary and returned, so that what does not depend on it still runs.
step() {
  local result=ok TIMEFORMAT='%0R %0U %0S' times=$scratch/times-$BASHPID wall user system
  say "$1"
  { time ("${@:2}" 2>&3 3>&-) || result=FAILED; } 3>&2 2>"$times"
  read -r wall user system <"$times"
  printf '%6d s  %6d s of CPU  %-6s  %s\n' "$wall" $((user + system)) "$result" "$1" |
    tee -a "$scratch/summary"
  [[ $result == ok ]]
}

# Many tests wait for a timeout or a server, so there are more workers than processors.
integration_tests() { tests/pytest.sh -q -n $((jobs + 2)) --dist loadgroup --durations 5 "$@"; }

# Usage: test_build TITLE TREE [pytest option...]
test_build() {
  step "$1: unit tests" tests/support/loopback-only.sh "$2/unit-tests" --gtest_brief=1 || true
  K8S_AUTH_BINARY=$2/argocd-k8s-auth step "$1: integration tests" integration_tests "${@:3}"
}

run_fuzzers() {
  local source name seeds
  for source in tests/fuzz/*.cpp; do
    name=$(basename "$source" .cpp)
    seeds=tests/fuzz/corpus/$name
    mkdir "$scratch/$name"
    [[ ! -d $seeds ]] || cp -r "$seeds/." "$scratch/$name"
    quietly "build/sanitized/fuzz-$name" -seed=1 -runs=2000 -artifact_prefix=build/sanitized/ \
      "$scratch/$name"
  done
}

stage_peers() { step "workflows" tests/lint.sh --workflows; }

stage_guard() { step "no test passes with a dead program" tests/dead-program.sh; }

# With the peers it is still one run, so that their waits overlap with the other tests' work.
stage_static() {
  local chosen="not peer and not real_time"
  ! wanted peers || chosen=
  step "static: build" cmake/build-static.sh -DBUILD_TESTING=ON &&
    test_build static "build/static-$(host_architecture)" -m "$chosen"
}

has_passed() { grep -q "ok  *$1\$" "$scratch/summary"; }

stage_sanitized() {
  has_passed "sanitized: build" || return
  test_build sanitized build/sanitized \
    -m "not peer and not peer_only and not our_side and not real_time"
}

stage_coverage() {
  step "coverage: build" build_preset coverage || return
  find build/coverage -name '*.gcda' -delete
  test_build coverage build/coverage -m "not peer_only" || true
  step "coverage: report" gcovr --filter src/ --filter include/ --print-summary \
    --html-details build/coverage/coverage.html build/coverage
}

stage_macos() { step "macOS: compile and link" cmake/build-macos.sh; }

stage_debian13() { step "Debian 13: the README's commands" tests/debian13.sh; }

# Work that needs nothing from the rest, and fills the time that the static stage leaves idle.
spare_time() {
  renice -n 19 -p "$BASHPID" >/dev/null
  ! wanted lint || step "linters" tests/lint.sh --quick || true
  if wanted sanitized && step "sanitized: build" build_preset sanitized; then
    step "sanitized: fuzzers" run_fuzzers || true
  fi
  ! wanted packages || step "static: cross build" cmake/build-static.sh "$(foreign)" || true
  ! wanted windows || step "Windows: build" cmake/build-windows.sh -DBUILD_TESTING=ON || true
  ! wanted tidy || step "clang-tidy" tests/lint.sh --tidy || true
}

other_platforms() {
  if wanted packages && K8S_AUTH_REFRESH='' step "packages: build" .ci/release; then
    K8S_AUTH_RELEASE=$root/build/release step "packages: tests" \
      tests/pytest.sh -q --durations 5 tests/integration/shipping/packages || true
  fi
  if has_passed "Windows: build"; then
    K8S_AUTH_BINARY=build/windows/argocd-k8s-auth.exe step "Windows: tests under Wine" \
      tests/pytest.sh -q --durations 5 tests/integration/windows
  fi
}

# Usage: start FUNCTION. It gets a process group of its own, for the trap to end.
start() {
  set -m
  "$1" >"$scratch/$1.log" 2>&1 </dev/null &
  background[$1]=$!
  set +m
}

finish() {
  [[ -v background[$1] ]] || return 0
  wait "${background[$1]}" || grep -q FAILED "$scratch/summary"
  unset "background[$1]"
  cat "$scratch/$1.log"
}

step "Debian packages" install_debian_packages
start spare_time
! needs_peers || step "peers" tests/peers.sh linux
! wanted windows || step "peers for Windows" tests/peers.sh windows

run_stages() { for stage; do ! wanted "$stage" || "stage_$stage" || true; done; }

# The guard and Wine's tests mostly wait, so each runs beside a stage that mostly works.
! wanted guard || start stage_guard
run_stages peers static
finish spare_time
start other_platforms
run_stages sanitized coverage macos debian13
finish other_platforms
finish stage_guard

say "summary; some steps ran beside others"
cat "$scratch/summary"
printf '%6d s  in all\n' "$SECONDS"
! grep -q FAILED "$scratch/summary"
