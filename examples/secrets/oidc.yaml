# A cluster that trusts an OpenID provider. Argo CD logs in as the provider's client "argocd", whose
# secret is mounted in its pods. With this provider, `resource` chooses the token's audience.
# Add "tlsClientConfig": {"caData": "BASE64"} to config, with the cluster's CA.
apiVersion: v1
kind: Secret
metadata:
  name: on-premises
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
type: Opaque
stringData:
  name: on-premises
  server: https://kubernetes.example.com
  config: |
    {
      "execProviderConfig": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "argocd-k8s-auth",
        "args": [
          "oidc",
          "--oidc-issuer-url", "https://id.example.com",
          "--oidc-client-id", "argocd",
          "--oidc-client-secret-file", "/var/run/secrets/oidc/client-secret",
          "--grant-type", "client-credentials",
          "--oidc-auth-request-extra-params", "resource=urn:example:kubernetes"
        ]
      }
    }
