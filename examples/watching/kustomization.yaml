# doctor checks every cluster each ten minutes, and leaves its figures in a Pushgateway.
# docs/watching.md says how to give the job the controller's identity.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: argocd
resources: [rbac.yaml, cronjob.yaml, pushgateway.yaml]
