# A cluster whose tokens come from Vault's Kubernetes secrets engine, mounted at prod/. Argo CD's pods
# log in to Vault with their own service accounts. docs/vault.md has Vault's side.
# Add "tlsClientConfig": {"caData": "BASE64"} to config, with the cluster's CA.
apiVersion: v1
kind: Secret
metadata:
  name: prod
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: prod
  server: https://prod.example.com:6443
  config: |
    {
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": [
          "vault", "--vault-addr", "https://vault.example.com:8200", "--vault-role", "argocd",
          "--vault-path", "prod/creds/deployer", "--vault-cluster-role-binding"
        ]
      }
    }
