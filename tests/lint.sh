#!/usr/bin/env bash
# Usage: tests/lint.sh [--quick | --tidy | --workflows] [FOLDER...]
# Runs the linters on the whole tree, or on the given folders, such as src/cache or tests/unit.
# --quick leaves out clang-tidy, which takes minutes, and actionlint, which is not in Debian.
# --tidy and --workflows run only those.
set -euo pipefail
source "$(dirname "$0")/../cmake/common.sh"
cd "$root"

linters=(clang_format scripts python_style python_types workflows clang_tidy)
case ${1:-} in
  --quick) linters=("${linters[@]:0:4}") && shift ;;
  --workflows) linters=(workflows) && shift ;;
  --tidy) linters=(clang_tidy) && shift ;;
esac

folders=()
for folder in "${@:-.}"; do
  [[ -d $folder ]] || die "$folder is not a folder of the repository"
  folder=$(realpath --relative-to=. "$folder")
  folders+=("$folder")
  [[ $folder != src/* ]] || folders+=("include/k8s_auth/${folder#src/}")
done

# Prints the chosen folders' files, committed or not, whose paths match a regular expression.
files() {
  local file
  git ls-files --cached --others --exclude-standard -- "${folders[@]}" | sed -nE "\#$1#p" |
    while read -r file; do [[ ! -e $file ]] || echo "$file"; done
}

# Each version lays some lines out in its own way, so only one can be the judge.
clang_format() {
  if ! command -v clang-format-14 >/dev/null; then
    say "clang-format-14 is not installed, so the layout of the C++ is not checked"
    [[ -z ${CI:-} ]]
    return
  fi
  files '\.(cpp|h)$' | xargs -r clang-format-14 --dry-run --Werror
}

scripts() { files '\.sh$|^\.ci/[a-z]+$' | xargs -r shellcheck; }

python_style() { files '\.py$' | xargs -r /usr/bin/python3 -m flake8; }

# Everything but the tests themselves.
python_types() {
  files '\.py$' | sed '\#^tests/integration/#d; \#/conftest\.py$#d' |
    MYPYPATH=tests xargs -r /usr/bin/python3 -m mypy --strict --explicit-package-bases \
      --no-error-summary
}

workflows() {
  local actionlint found
  found=$(files '^\.github/workflows/|^examples/github-actions/.*\.yml$')
  [[ -n $found ]] || return 0
  if ! actionlint=$(PATH=$peers/bin:$PATH command -v actionlint); then
    say "actionlint is not installed, so the workflows are not checked"
    [[ -z ${CI:-} ]]
    return
  fi
  xargs "$actionlint" <<<"$found"
}

# Prints each unit to check, after its build folder and its configuration. A folder is one unit, its
# unity file, since most of clang-tidy's time goes to the libraries' headers.
tidy_units() {
  local source tree target
  files '\.cpp$' | while IFS=/ read -r top folder rest; do
    source=$top/$folder${rest:+/$rest}
    tree=build/lint
    [[ $source != */windows/* ]] || tree=build/lint-windows
    case $source in
      src/providers/*) target=k8s_auth_${rest%%/*} ;;
      src/*/*) target=k8s_auth_$folder ;;
      src/*) target=argocd-k8s-auth ;;
      tests/unit/windows/*) target= ;;
      tests/unit/*) target=unit-tests ;;
      tests/support/*) target=test-helper ;;
      *) target= ;;
    esac
    [[ -z $target ]] || source=$tree/CMakeFiles/$target.dir/Unity/unity_0_cxx.cxx
    [[ $top == tests ]] || top=.
    echo "$tree $top/.clang-tidy $source"
  done | LC_ALL=C sort -u | tac
}

clang_tidy() {
  local options=(-S . -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=ON
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON) units sysroot headers
  units=$(tidy_units)
  quietly cmake "${options[@]}" -B build/lint -DCMAKE_CXX_COMPILER=clang++ -DK8S_AUTH_FUZZ=ON \
    -DCMAKE_CXX_FLAGS="-DK8S_AUTH_STATIC -ferror-limit=0"
  if [[ $units == *lint-windows* ]]; then
    sysroot=$(cmake/windows-sysroot.sh) || return
    # clang does not find the headers of Debian's MinGW by itself.
    headers=$("$(triplet windows)-g++-posix" -print-file-name=include/c++)
    options+=("-DCMAKE_CXX_FLAGS=-isystem $headers -isystem $headers/$(triplet windows)")
    quietly cmake "${options[@]}" -B build/lint-windows --fresh -DK8S_AUTH_STATIC=ON \
      --toolchain "$root/cmake/StaticToolchain.cmake" -DK8S_AUTH_SYSROOT="$sysroot" \
      -DK8S_AUTH_TRIPLET="$(triplet windows)" -DK8S_AUTH_WERROR=OFF
  fi
  printf '%s' "$units" | /usr/bin/python3 tests/tidy.py "$dev_cache/tidy" "$jobs"
}

failed=()
for linter in "${linters[@]}"; do
  "$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || die "these linters failed: ${failed[*]}"
say "passed: ${linters[*]}"
