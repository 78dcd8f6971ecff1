#include "k8s_auth/providers/jwt/provider.h"

#include <fmt/core.h>

#include "k8s_auth/identity/cluster_trust.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::jwt {
namespace {

// For a token that states no expiry: how soon the client comes back for its successor.
constexpr Seconds kUnstatedLife{600};

// Claims with other text around them do not count, as that text could be any secret.
std::optional<Token> as_bearer(const IdentityToken& token, TimePoint now) {
  if (!token.claims || token.claims->issuer.empty() || !is_made_of(token.value.reveal(), "-_.")) {
    return std::nullopt;
  }
  return Token{.credential = token.value,
               .expires_at = token.claims->end(now).value_or(now + kUnstatedLife),
               .identity = token.claims->subject};
}

constexpr auto kJwtRules = std::to_array<Rule>({{kUnauthorized, identity::untrusted_issuer}});

// This runs only without --identity-from, and there is no other way to log in.
Login lacking_source(SettingsReader& settings, const Io& /*io*/) {
  settings.require(identity::kFrom);
  return {};
}

// With no hop, the source's token is handed over as it is.
Exchanger no_exchange(SettingsReader& /*settings*/, const Io& /*io*/) { return {}; }

}  // namespace

Login hand_over_at_once(Login identity, const identity::Query& query) {
  query.settings.raise_faults();
  Source& source = identity.source;
  Io io = query.io;
  const IdentityToken token{source.fetch(io).bearer().reveal(), source.name};
  const std::optional<Token> bearer = as_bearer(token, io.now());
  if (!bearer || bearer->expires_at <= io.now()) {
    Diagnostic fault{
        .code = Exit::kCredentialFile,
        .message = fmt::format("the token from {} is not a JWT that names its issuer", source.name),
        .help = "it should be three base64url parts joined by dots, and nothing else"};
    fault = source.hints.empty() ? fault : source.hints.front();
    fault.origin = query.choice.origin;
    fail(std::move(fault));
  }
  source.known_by = KnownBy::kResult;
  source.fetch = [checked = *bearer](Io& /*io*/) { return checked; };
  return identity;
}

Login hand_over(Login identity) {
  identity.hops.push_back({.exchange = [name = identity.source.name](const Token& given, Io& io) {
    auto bearer = as_bearer({given.bearer().reveal(), name}, io.now());
    if (!bearer) {
      fail_nonsense({name}, "holds a token that is not a JWT");
    }
    return *std::move(bearer);
  }});
  return identity;
}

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
