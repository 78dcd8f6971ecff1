kind: Secret
metadata: {name: a, labels: &l {argocd.argoproj.io/secret-type: cluster}}
stringData:
  server: https://a.example.test
  namespaces: a, b
  config: |
    {"execProviderConfig": {"apiVersion": "client.authentication.k8s.io/v1", "command": "kubelogin", # why
      "args": ["get-token", "-l", "spn", "--server-id=s", "--pop-enabled", "--pop-claims", "u=x", "-v", "4"],
      "env": {"AZURE_CLIENT_ID": "{{ .Values.id }}", "AZURE_TENANT_ID": "t", "AZURE_CLIENT_SECRET": "s",}},
     "tlsClientConfig": {"caData": "LS0tLS1CRUdJTiA=", "insecure": true}, "proxyUrl": "http://p:1"}
---
kind: List
items:
- kind: Secret
  metadata: {labels: {<<: {argocd.argoproj.io/secret-type: cluster}}}
  data: {server: aHR0cHM6Ly9i, config: eyJhd3NBdXRoQ29uZmlnIjp7ImNsdXN0ZXJOYW1lIjoiYiJ9fQ==}
