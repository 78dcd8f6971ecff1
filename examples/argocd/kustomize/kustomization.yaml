# A component: list this folder under `components:` in the kustomization that installs Argo CD.
# To roll back, take it off that list and apply again: the stock plugin was never touched.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch.yaml
    target: {kind: StatefulSet, name: argocd-application-controller}
  - path: patch.yaml
    target: {kind: Deployment, name: argocd-server}
  # Each of the two pods' own container is its first.
  - target: {kind: StatefulSet|Deployment, name: argocd-application-controller|argocd-server}
    # /usr/local/sbin is first on the image's PATH. Never mount on /usr/local/bin/argocd-k8s-auth:
    # it is a link to the binary of every Argo CD component, which the mount would cover.
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value:
          name: argocd-k8s-auth
          mountPath: /usr/local/sbin/argocd-k8s-auth
          subPath: argocd-k8s-auth
          readOnly: true
