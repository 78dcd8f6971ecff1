# A component: list this folder under `components:` in the kustomization that installs Argo CD.
# To roll back, take it off that list and apply again: the stock plugin was never touched.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# The controller is a StatefulSet or a Deployment, so a target names neither alone.
patches:
  - path: init-container.yaml
    target: {kind: StatefulSet|Deployment, name: argocd-application-controller|argocd-server}
  - path: controller.yaml
    target: {kind: StatefulSet|Deployment, name: argocd-application-controller}
  - path: server.yaml
    target: {kind: Deployment, name: argocd-server}
