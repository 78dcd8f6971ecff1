#include "k8s_auth/providers/azure/identity_token.h"

#include "k8s_auth/identity/settings.h"
#include "providers/azure/logins/federation.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {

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
