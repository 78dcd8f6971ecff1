# Wrong on purpose, for the quick start: Helm never rendered one id, and the other was left empty.
apiVersion: v1
kind: Secret
metadata:
  name: aks-staging
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: aks-staging
  server: https://aks.example.com
  config: |
    {
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": ["azure"],
        "env": {
          "AAD_LOGIN_METHOD": "workloadidentity",
          "AZURE_CLIENT_ID": "{{ .Values.clientId }}",
          "AZURE_TENANT_ID": ""
        }
      }
    }
