#include "k8s_auth/providers/azure/provider.h"

#include "k8s_auth/identity/settings.h"
#include "providers/azure/dialects.h"
#include "providers/azure/entra.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

// Terraform has no setting for the method: it goes by the credential that it finds.
bool terraform_implies_spn(const Inputs& inputs) {
  const Settings& settings = inputs.settings;
  const bool has_token = has_terraform_token(inputs) || settings.peek(kTokenFile) ||
                         settings.peek(identity::kGitHubUrl);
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

template <Dialect Spoken>
Settings adapt_in(SettingsReader& settings) {
  return adapt_settings(settings, Spoken);
}

template <Dialect Spoken>
Login resolve_in(SettingsReader& settings, const Io& io) {
  const Inputs inputs{settings, io, Spoken, terraform_conventions(settings, Spoken)};
  const std::string name = read_method(inputs);
  Login login;
  for (const Method& method : kMethods) {
    if (method.name == name) {
      login = method.make(inputs);
      login.method = name;
    }
  }
  return login;
}

template <Dialect Spoken>
Exchanger exchanger_in(SettingsReader& settings, const Io& io) {
  const Inputs inputs{settings, io, Spoken, terraform_conventions(settings, Spoken)};
  if (settings.peek(identity::kFrom).text == "azure-pipelines") {
    return entra_exchanger(read_pipelines_client(inputs));
  }
  Client client = read_client(inputs);
  client.region = read_region(settings, RegionFrom::kEitherVariable);
  return entra_exchanger(client);
}

Value other_credential(const Settings& settings) {
  if (Value method = settings.peek(kLogin); method && method.text != "workloadidentity") {
    return method;
  }
  return settings.peek_flag(kTokenFile);
}

}  // namespace

const Provider& provider() {
  static const Provider instance{
      .command = "azure",
      .cloud = "azure",
      .summary = "Print a Microsoft Entra ID token for an AKS or Arc cluster",
      .examples =
          "argocd-k8s-auth azure --client-id ID --tenant-id TENANT --federated-token-file FILE\n"
          "argocd-k8s-auth azure --client-id ID --tenant-id TENANT --identity-from github\n"
          "argocd-k8s-auth azure --cluster-secret aks-prod.yaml\n"
          "argocd-k8s-auth azure --login azurecli --output token\n",
      .settings = kSettings,
      .errors = entra_errors(),
      .rules = rules(),
      .server_domains = aks_domains(),
      .is_token_service = is_token_service,
      .variable_prefixes = {"AAD_", "AZURE_"},
      .names_identity = {&kClientId, &kUsername},
      .adapt = adapt_in<Dialect::kArgoCd>,
      .resolve = resolve_in<Dialect::kArgoCd>,
      .exchanger = exchanger_in<Dialect::kArgoCd>,
      .other_credential = other_credential,
      .stanzas = stanza_rules(),
      .owns_unmarked_sign_ins = true};
  return instance;
}

const Provider& get_token_provider() {
  static const Provider instance = [] {
    Provider dialect = provider();
    dialect.command = "get-token";
    dialect.summary = "Print an Entra ID token, with kubelogin's flags and variables";
    dialect.examples =
        "argocd-k8s-auth get-token --login azurecli --server-id ID\n"
        "argocd-k8s-auth get-token --login spn --server-id ID --use-azurerm-env-vars\n";
    dialect.settings = kubelogin_settings();
    dialect.adapt = adapt_in<Dialect::kKubelogin>;
    dialect.resolve = resolve_in<Dialect::kKubelogin>;
    dialect.exchanger = exchanger_in<Dialect::kKubelogin>;
    dialect.stanzas = kubelogin_stanza_rules();
    dialect.every_failure_exits_1 = true;
    return dialect;
  }();
  return instance;
}

}  // namespace k8s_auth::azure
