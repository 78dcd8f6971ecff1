# An AKS cluster, by workload identity. The webhook injects the token file and its variable.
# Add "tlsClientConfig": {"caData": "BASE64"} to config, with the cluster's CA.
apiVersion: v1
kind: Secret
metadata:
  name: aks-prod
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: aks-prod
  server: https://aks.example.com
  config: |
    {
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": ["azure"],
        "env": {
          "AAD_LOGIN_METHOD": "workloadidentity",
          "AZURE_CLIENT_ID": "2f6b8a15-c7d3-4e92-9a40-71b5d3c8e6f2",
          "AZURE_TENANT_ID": "7c3e91d4-5a28-4f60-b1c7-2d84e6f09a53"
        }
      }
    }
