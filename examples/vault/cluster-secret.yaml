# A cluster whose service principal is in the file that helm-values.yaml has Vault Agent render.
apiVersion: v1
kind: Secret
metadata:
  name: aks-vault
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: aks-vault
  server: https://aks.example.com
  config: |
    {
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": ["azure", "--env-file", "/vault/secrets/azure.env"],
        "env": {"AAD_LOGIN_METHOD": "spn"}
      }
    }
