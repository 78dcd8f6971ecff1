name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      # Its mirrors carry both architectures, and its clang is the one that the linters are set for.
      image: debian:12
      options: --privileged # the tests make namespaces and mounts of their own
    steps:
      - name: Install what the actions need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Let git use the runner's checkout
        run: git config --system --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - name: Lint, test and package
        run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Draft a release from the files that were tested
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check SHA256SUMS
          ls "argocd-k8s-auth-${GITHUB_REF_NAME#v}-oci.tar" # the tag must be the version
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*
