# An EKS cluster. The pod's own AWS identity (IRSA or Pod Identity) assumes the role.
# Add "tlsClientConfig": {"caData": "BASE64"} to config, with the cluster's CA.
apiVersion: v1
kind: Secret
metadata:
  name: eks-prod
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: eks-prod
  server: https://eks.example.com
  config: |
    {
      "awsAuthConfig": {
        "clusterName": "eks-prod",
        "roleARN": "arn:aws:iam::123456789012:role/argocd-deployer"
      }
    }
