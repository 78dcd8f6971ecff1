# For Secrets whose `command` is kubelogin: the same binary under that name too, in place of Azure's.
# List this folder under `components:`, after the one that installs the binary.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet|Deployment, name: argocd-application-controller}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: argocd-application-controller
      spec:
        template:
          spec:
            containers:
              - name: argocd-application-controller
                volumeMounts:
                  - name: argocd-k8s-auth
                    mountPath: /usr/local/sbin/kubelogin
                    subPath: argocd-k8s-auth
                    readOnly: true
  - target: {kind: Deployment, name: argocd-server}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: argocd-server
      spec:
        template:
          spec:
            containers:
              - name: argocd-server
                volumeMounts:
                  - name: argocd-k8s-auth
                    mountPath: /usr/local/sbin/kubelogin
                    subPath: argocd-k8s-auth
                    readOnly: true
