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
    timeout-minutes: 120
    strategy:
      matrix:
        include:
          - debian: 12 # its clang is the one that the linters are set for
            stages: usual
          - debian: 13 # releases come from here, for its OpenSSL 3.5 and curl 8
            stages: peers packages
    container:
      image: debian:${{ matrix.debian }}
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
        env:
          K8S_AUTH_DOWNLOAD_URL: >-
            ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
        run: .ci/run ${{ matrix.stages }}
      - uses: actions/upload-artifact@v4
        if: matrix.debian == 13
        with:
          name: release
          path: build/release
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: matrix.debian == 12
        with:
          name: windows-tests
          path: build/windows/*.exe
          if-no-files-found: error

  windows:
    needs: test
    runs-on: windows-2022
    timeout-minutes: 30
    steps:
      - name: Keep the line ends of the files that the unit tests read
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: windows-tests
          path: build/windows
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: build/release
      - name: Run the unit tests
        run: build/windows/unit-tests.exe
      - name: Use the release from Windows PowerShell, with a login that needs no network
        shell: powershell
        env:
          AWS_ACCESS_KEY_ID: AKIAEXAMPLE
          AWS_SECRET_ACCESS_KEY: example
          AWS_REGION: eu-west-1
        run: |
          Expand-Archive (Get-Item build/release/*-windows-amd64.zip) unpacked
          $env:PATH = "$PWD\unpacked;$env:PATH"
          argocd-k8s-auth aws --cluster-name prod --output powershell | Invoke-Expression
          if ($env:KUBE_TOKEN -notlike 'k8s-aws-v1.*') { throw 'no token' }
          argocd-k8s-auth completion powershell | Out-String | Invoke-Expression
          $offered = (TabExpansion2 'argocd-k8s-auth doc' 19).CompletionMatches.CompletionText
          if ($offered -ne 'doctor') { throw "completed to $offered" }

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the libraries
        run: >-
          brew install cmake ninja pkgconf cli11 nlohmann-json fmt spdlog openssl@3 curl libyaml
          pugixml utf8cpp googletest
      - name: Build
        run: cmake --preset plain -DBUILD_TESTING=ON && cmake --build --preset plain
      - name: Run the unit tests, and a login that needs no network
        env:
          AWS_ACCESS_KEY_ID: AKIAEXAMPLE
          AWS_SECRET_ACCESS_KEY: example
          AWS_REGION: eu-west-1
        run: |
          build/plain/unit-tests
          build/plain/argocd-k8s-auth aws --cluster-name prod --output token | grep '^k8s-aws-v1'

  publish:
    if: github.ref_type == 'tag'
    needs: [test, windows]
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
