#include "k8s_auth/providers/jwt/provider.h"

#include "k8s_auth/identity/cluster_trust.h"
#include "k8s_auth/identity/settings.h"

namespace k8s_auth::jwt {
namespace {

constexpr auto kJwtRules = std::to_array<Rule>({{kUnauthorized, identity::untrusted_issuer}});

// This runs only without --identity-from, and there is no other way to log in.
Login lacking_source(SettingsReader& settings, const Io& /*io*/) {
  settings.require(identity::kFrom);
  return {};
}

// With no hop, the source's token is handed over as it is.
Exchanger no_exchange(SettingsReader& /*settings*/, const Io& /*io*/) { return {}; }

}  // namespace

const Provider& provider() {
  static const Provider instance{
      .command = "jwt",
      .cloud = "jwt",
      .summary = "Print an identity token for a cluster that trusts its issuer",
      .examples =
          "argocd-k8s-auth jwt --identity-from file:/var/run/secrets/clusters/prod\n"
          "argocd-k8s-auth jwt --identity-from github --identity-audience prod.example.com\n",
      .rules = kJwtRules,
      .resolve = lacking_source,
      .exchanger = no_exchange,
      .other_credential = [](const Settings& /*settings*/) { return Value{}; }};
  return instance;
}

}  // namespace k8s_auth::jwt
