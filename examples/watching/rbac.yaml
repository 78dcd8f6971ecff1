apiVersion: v1
kind: ServiceAccount
metadata:
  name: argocd-k8s-auth-doctor
---
# RBAC cannot choose by label, so this shows the job every Secret of Argo CD's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argocd-k8s-auth-doctor
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: argocd-k8s-auth-doctor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: argocd-k8s-auth-doctor}
subjects:
  - {kind: ServiceAccount, name: argocd-k8s-auth-doctor}
