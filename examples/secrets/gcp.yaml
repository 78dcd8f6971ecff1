# A GKE cluster, with the pod's Workload Identity or its GOOGLE_APPLICATION_CREDENTIALS.
# Add "tlsClientConfig": {"caData": "BASE64"} to config, with the cluster's CA.
apiVersion: v1
kind: Secret
metadata:
  name: gke-prod
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: gke-prod
  server: https://gke.example.com
  config: |
    {
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": ["gcp"]
      }
    }
