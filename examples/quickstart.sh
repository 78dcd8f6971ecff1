#!/usr/bin/env bash
# Builds the binary, logs in to a local stand-in for Microsoft Entra ID with an example
# cluster Secret, and has a broken Secret diagnosed. It needs no cloud account.
# K8S_AUTH_BINARY names a binary to use in place of building one.
set -euo pipefail
source "$(dirname "$0")/../cmake/common.sh"

/usr/bin/python3 -c 'import cryptography' 2>/dev/null || need_packages python3-cryptography
[[ -n ${K8S_AUTH_BINARY:-} ]] || "$root/cmake/build.sh" >/dev/null
binary=$(realpath "${K8S_AUTH_BINARY:-$root/build/argocd-k8s-auth}")
cd "$root"

pod=$(mktemp -d)
PYTHONPATH=tests /usr/bin/python3 -B -m standins.demo "$pod" &
stand_in=$!
trap 'kill "$stand_in" 2>/dev/null && wait; rm -rf "$pod"' EXIT
until [[ -e $pod/env ]]; do
  kill -0 "$stand_in" 2>/dev/null || die "the stand-in did not start"
  sleep 0.1
done

# Runs the binary in a pod's environment: the stand-in's address and the token file come from
# there, as they would from the workload identity webhook. Nothing of your own gets in.
in_pod() {
  local injected
  mapfile -t injected < <(grep -E '^AZURE_(AUTHORITY_HOST|FEDERATED_TOKEN_FILE)=' "$pod/env")
  printf '$ argocd-k8s-auth %s\n' "$*"
  env -i "${injected[@]}" HOME="$pod" TERM="${TERM:-}" NO_COLOR="${NO_COLOR:-}" \
    SSL_CERT_FILE="$pod/ca.pem" "$binary" "$@"
}

shorten_token() { sed -E 's/(eyJ.{24})[^"]+/\1.../'; }

printf '\n1. Log in as Argo CD would with a cluster Secret.\n\n'
in_pod --cluster-secret examples/secrets/azure.yaml | shorten_token

printf '\n2. The next login comes from the cache.\n\n'
in_pod --cluster-secret examples/secrets/azure.yaml --output json | shorten_token

printf '\n3. A Secret with mistakes. Argo CD'\''s own plugin would say "exit code 20".\n\n'
in_pod --cluster-secret examples/secrets/broken.yaml && die "the broken Secret logged in"
printf '\nIt exited with %d, which Argo CD shows in its UI.\n\n' "$?"
in_pod explain 22

cat <<END

For a real tenant, put your ids in a copy of examples/secrets/azure.yaml, and run:

  kubectl -n argocd create token argocd-application-controller \\
    --audience api://AzureADTokenExchange > token
  AZURE_FEDERATED_TOKEN_FILE=token ${binary#"$root/"} doctor --cluster-secret my-cluster.yaml

docs/install.md puts the binary into Argo CD's pods.
END
