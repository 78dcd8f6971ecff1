#include "k8s_auth/azure/provider.h"

#include <algorithm>

#include "k8s_auth/azure/dialects.h"
#include "k8s_auth/azure/errors.h"
#include "k8s_auth/azure/methods.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/azure/terraform.h"

namespace k8s_auth::azure {
namespace {

// Terraform has no setting for the method: it goes by the credential that it finds.
bool terraform_implies_spn(const Inputs& inputs) {
  const Settings& settings = inputs.settings;
  const bool has_token =
      has_terraform_token(inputs) || settings.peek(kTokenFile) || settings.peek(kGitHubUrl);
  return inputs.terraform != Terraform::kNone && !has_token &&
         (settings.peek(kClientSecret) || settings.peek(kClientSecretFile) ||
          settings.peek(kCertificate) || settings.peek(kArmCertificateData));
}

std::string read_method(const Inputs& inputs) {
  const Value given = inputs.settings.peek(kLogin);
  if (inputs.dialect == Dialect::kArgoCd) {
    return !given && terraform_implies_spn(inputs) ? "spn" : inputs.settings.get(kLogin).text;
  }
  // The empty variable hides --login, and the default would leave a pipeline waiting for a person.
  if (!given && !given.origin.empty()) {
    inputs.settings.reject(kLogin, given,
                           {.code = Exit::kMissing,
                            .message = given.source + " is empty",
                            .help = "unset it, or name a login method"});
    return "";
  }
  return inputs.settings.get(kLogin).text;
}

Login resolve_in(Dialect dialect, Settings& settings, const Io& io) {
  const Inputs inputs{settings, io, dialect, terraform_conventions(settings, dialect)};
  const std::string name = read_method(inputs);
  Login login;
  for (const Method& method : kMethods) {
    if (method.name == name) {
      login = method.make(inputs);
      login.method = name;
    }
  }
  settings.raise_faults();
  return login;
}

}  // namespace

const Provider& provider() {
  static const Provider instance{
      .command = "azure",
      .cloud = "azure",
      .summary = "Print a Microsoft Entra ID token for an AKS or Arc cluster",
      .examples =
          "argocd-k8s-auth azure --client-id ID --tenant-id TENANT --federated-token-file FILE\n"
          "argocd-k8s-auth azure --cluster-secret aks-prod.yaml\n"
          "argocd-k8s-auth azure --login azurecli --output token\n",
      .settings = kSettings,
      .errors = entra_errors(),
      .adapt = [](Settings& settings) { adapt_settings(settings, Dialect::kArgoCd); },
      .resolve = [](Settings& settings,
                    const Io& io) { return resolve_in(Dialect::kArgoCd, settings, io); }};
  return instance;
}

const Provider& get_token_provider() {
  static const Provider instance{
      .command = "get-token",
      .cloud = "azure",
      .summary = "Print an Entra ID token, with kubelogin's flags and variables",
      .examples =
          "argocd-k8s-auth get-token --login azurecli --server-id ID\n"
          "argocd-k8s-auth get-token --login spn --server-id ID --use-azurerm-env-vars\n",
      .settings = kubelogin_settings(),
      .errors = entra_errors(),
      .adapt = [](Settings& settings) { adapt_settings(settings, Dialect::kKubelogin); },
      .resolve = [](Settings& settings,
                    const Io& io) { return resolve_in(Dialect::kKubelogin, settings, io); },
      .every_failure_exits_1 = true};
  return instance;
}

}  // namespace k8s_auth::azure
