#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/identity/sources.h"
#include "k8s_auth/os/files.h"
#include "providers/azure/logins/federation.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"
#include "providers/azure/terraform.h"

namespace k8s_auth::azure {
namespace {

constexpr std::string_view kBindingAudience = "api://AKSIdentityBinding";
constexpr std::string_view kWebhookFolder = "/var/run/secrets/azure";
constexpr std::string_view kWebhookHelp =
    "the webhook mounts the token only into a pod that is created with the label "
    "azure.workload.identity/use: \"true\"; label Argo CD's application controller and server, "
    "annotate their service accounts with azure.workload.identity/client-id, and restart them";

// The paths that the setting's value hid, and those of each release of the webhook.
std::vector<std::string> other_token_paths(const SettingsReader& settings) {
  std::vector<std::string> paths;
  for (const Reading& reading : settings.readings()) {
    if (reading.name == kTokenFile.name()) {
      std::ranges::transform(reading.hidden, std::back_inserter(paths), &Value::text);
    }
  }
  std::vector<std::string> folders{"tokens", "wi/token"};
  for (const std::string& hash :
       settings.files().list_folder(fmt::format("{}/wi", kWebhookFolder))) {
    folders.push_back(fmt::format("wi/{}/token", hash));
  }
  for (const std::string& folder : folders) {
    paths.push_back(fmt::format("{}/{}/azure-identity-token", kWebhookFolder, folder));
  }
  return paths;
}

void explain_missing_token(SettingsReader& settings, const Value& path) {
  Diagnostic* fault = settings.fault_of(kTokenFile);
  if (fault == nullptr || fault->code == Exit::kInvalid ||
      (path && !settings.files().lacks(path.text))) {
    return;
  }
  const auto others = other_token_paths(settings);
  const auto found = std::ranges::find_if(others, [&](const std::string& other) {
    return settings.files().read_if_present(other).has_value();
  });
  if (found != others.end()) {
    fault->notes.push_back("a token is at " + *found);
    fault->help =
        "the path changes with the webhook's release, so leave AZURE_FEDERATED_TOKEN_FILE "
        "out of the Secret and let the webhook set it";
    return;
  }
  fault->notes.emplace_back("no token is at any of the webhook's other paths");
  fault->help = kWebhookHelp;
  if (!path && !settings.process_variable("GITHUB_ACTIONS").empty()) {
    fault->help = "give the GitHub job the permission id-token: write";
  }
}

std::optional<IdentityToken> read_workload_token(const Inputs& inputs) {
  SettingsReader& settings = inputs.settings;
  const Value path =
      has_terraform_token(inputs) ? settings.get(kTokenFile) : settings.require(kTokenFile);
  auto token = path ? read_identity_token(settings, kTokenFile, path) : std::nullopt;
  explain_missing_token(settings, path);
  return reconcile_token(inputs, std::move(token));
}

// With the peers, a GitHub job's token beats a file. Switches that they lack can ask for the file.
bool uses_github_token(const Inputs& inputs) {
  const Settings& settings = inputs.settings;
  const Value file = settings.peek(kTokenFile);
  const bool asks_for_file = inputs.terraform == Terraform::kAksIdentity
                                 ? file || has_terraform_token(inputs)
                                 : inputs.dialect == Dialect::kArgoCd && file.is_flag();
  return settings.peek(identity::kGitHubUrl) && settings.peek(identity::kGitHubToken) &&
         !asks_for_file;
}

// Only a token that was made for the binding goes there. The peers send every token to Entra.
bool uses_identity_binding(const Settings& settings, const std::optional<IdentityToken>& token) {
  const auto is_for = [&token](std::string_view audience) {
    return token->claims && std::ranges::count(token->claims->audiences, audience) > 0;
  };
  if (token && (!is_for(kBindingAudience) || is_for(kPublicExchangeAudience))) {
    return false;
  }
  return settings.peek(kTokenProxy) || settings.peek(kTokenProxyName) ||
         settings.peek(kTokenProxyCaFile) || settings.peek(kTokenProxyCaData);
}

void read_identity_binding(SettingsReader& settings, Client& client) {
  client.token_proxy = settings.require(kTokenProxy).text;
  TlsOptions& tls = client.token_proxy_tls;
  tls.server_name = settings.get(kTokenProxyName).text;
  tls.roots_pem = settings.observe(kTokenProxyCaData).text;
  // When the webhook gives the data, it still names the file, but does not mount it.
  if (const Value file = tls.roots_pem.empty() ? settings.get(kTokenProxyCaFile) : Value{}) {
    tls.roots_pem =
        settings.read_trimmed(kTokenProxyCaFile, file, "the token proxy's CA file").value_or("");
  }
}

}  // namespace

Login workload_identity(const Inputs& inputs) {
  Client client = read_client(inputs);
  if (uses_github_token(inputs)) {
    client.region = read_region(inputs.settings, RegionFrom::kForcedOnly);
    // As the peers do, in every cloud.
    const identity::Query query{.settings = inputs.settings,
                                .io = inputs.io,
                                .audience = std::string{kPublicExchangeAudience}};
    return federate(identity::github(query), entra_exchanger(client));
  }
  const auto token = read_workload_token(inputs);
  if (uses_identity_binding(inputs.settings, token)) {
    read_identity_binding(inputs.settings, client);
  } else {
    client.region = read_region(inputs.settings, RegionFrom::kEitherVariable);
  }
  return federate({.source = source_of(token, inputs.io.now())}, entra_exchanger(client));
}

}  // namespace k8s_auth::azure
