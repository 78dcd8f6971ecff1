variable "server" { type = string }
variable "ca_file" { type = string }
variable "client_id" { type = string }
variable "tenant_id" { type = string }

# The provider runs the plugin when it needs a token, so none is kept in the state or the plan.
provider "kubernetes" {
  host                   = var.server
  cluster_ca_certificate = file(var.ca_file)

  exec {
    api_version = "client.authentication.k8s.io/v1"
    command     = "argocd-k8s-auth"
    args        = ["azure", "--client-id", var.client_id, "--tenant-id", var.tenant_id]
  }
}

# For a provider that takes only a token. The query's keys are flags. The result is stored in the
# state, and must outlast the apply.
data "external" "token" {
  program = ["argocd-k8s-auth", "azure", "--output", "terraform", "--min-validity", "30m"]
  query = {
    client_id = var.client_id
    tenant_id = var.tenant_id
  }
}

output "token" {
  value     = data.external.token.result.token
  sensitive = true
}
