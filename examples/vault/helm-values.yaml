# Values for the argo-cd chart, beside ../argocd/helm-values.yaml. Vault Agent renders
# /vault/secrets/azure.env in both pods and keeps it current; each login reads it anew.
controller: &vault
  podAnnotations:
    vault.hashicorp.com/agent-inject: "true"
    vault.hashicorp.com/role: argocd
    vault.hashicorp.com/agent-inject-secret-azure.env: secret/data/clusters/prod
    # Otherwise a misspelt key is rendered as "<no value>".
    vault.hashicorp.com/error-on-missing-key-azure.env: "true"
    vault.hashicorp.com/agent-inject-template-azure.env: |
      {{- with secret "secret/data/clusters/prod" -}}
      AZURE_TENANT_ID={{ .Data.data.tenant_id }}
      AZURE_CLIENT_ID={{ .Data.data.client_id }}
      AZURE_CLIENT_SECRET={{ .Data.data.client_secret }}
      {{ end -}}
server: *vault
