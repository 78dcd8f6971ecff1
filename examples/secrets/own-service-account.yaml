# An EKS cluster with an identity of its own, from an Argo CD that may run on any cloud.
# The role trusts the issuer of Argo CD's cluster, for system:serviceaccount:argocd:deploy-eks-prod.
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
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": [
          "aws", "--cluster-name", "eks-prod", "--region", "us-east-1",
          "--role-arn", "arn:aws:iam::123456789012:role/argocd-deployer",
          "--identity-from", "service-account:deploy-eks-prod"
        ]
      }
    }
---
# No pod runs as this account, and it needs no permission in Argo CD's own cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deploy-eks-prod
  namespace: argocd
---
# Without resourceNames, a Secret could name any account in the namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-identities
  namespace: argocd
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
    resourceNames: [deploy-eks-prod]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-identities
  namespace: argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-identities
subjects:
  - kind: ServiceAccount
    name: argocd-application-controller
    namespace: argocd
  - kind: ServiceAccount
    name: argocd-server
    namespace: argocd
