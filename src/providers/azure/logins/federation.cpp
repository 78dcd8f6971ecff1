// The logins that trade another issuer's token, and Azure as the source of such a token.
#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/identity/sources.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/providers/azure/provider.h"
#include "providers/azure/dialects.h"
#include "providers/azure/entra.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"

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

Exchanger entra_exchanger(const Client& client) {
  Login login = client_login(client);
  return {.method = "workloadidentity",
          .audience = exchange_audience(client.authority),
          .hops = {{.identity = std::move(login.source.identity),
                    .key = std::move(login.source.key),
                    .exchange =
                        [client](const Token& given, Io& io) {
                          return redeem(client, client.token_url(io),
                                        assertion_grant(given.bearer()), io)
                              .token;
                        }}},
          .presentation = std::move(login.presentation)};
}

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

Client read_pipelines_client(const Inputs& inputs) {
  // The AzureCLI task's variables only fill what is still empty.
  const auto or_from_task = [&](Sourced value, const Setting& variable) {
    return value ? std::move(value) : read_sourced(inputs.settings, variable);
  };
  const Sourced id = or_from_task(read_client_id(inputs), kTaskClientId);
  Client client = read_client(inputs, or_from_task(read_tenant(inputs), kTaskTenantId), id);
  client.region = read_region(inputs.settings, RegionFrom::kEitherVariable);
  return client;
}

Login azure_pipelines(const Inputs& inputs) {
  const Client client = read_pipelines_client(inputs);
  return federate(identity::azure_pipelines({inputs.settings, inputs.io}), entra_exchanger(client));
}

Login identity_token(const identity::Query& query) {
  SettingsReader& settings = query.settings;
  const Inputs inputs{settings, query.io, Dialect::kArgoCd, Terraform::kNone};
  const bool for_entra = query.cloud == "azure";
  // For Entra, AZURE_CLIENT_ID is the application to log in as, and not the one that vouches.
  const Sourced id =
      for_entra || !query.argument.empty()
          ? Sourced{&identity::kFrom, {query.argument, query.choice.origin, query.choice.source}}
          : read_sourced(settings, kClientId);
  // Entra issues tokens only for audiences that it knows, which another cloud's usual one is not.
  const std::string audience = for_entra || query.audience_is_chosen
                                   ? query.audience
                                   : exchange_audience(read_authority(inputs, ""));

  // Entra does not take a token that it gave to a workload identity (AADSTS700231).
  const Value token_file = settings.peek(kTokenFile);
  if (for_entra || !token_file) {
    return {.source = host_identity(settings, id, audience)};
  }
  Client client{.tenant = or_missing(settings, kTenantId, read_sourced(settings, kTenantId)),
                .id = or_missing(settings, kClientId, id),
                .resource = {&identity::kAudience, {audience}}};
  client.authority = read_authority(inputs, client.tenant.text());
  const auto token = read_identity_token(settings, kTokenFile, settings.get(kTokenFile));
  Login login = federate({.source = source_of(token, query.io.now())}, entra_exchanger(client));
  login.source.name = "Microsoft Entra ID";
  login.source.facts = {{"token from", "Microsoft Entra ID, as " + client.id.text()}};
  return login;
}

}  // namespace k8s_auth::azure
