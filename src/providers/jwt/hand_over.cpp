#include "k8s_auth/providers/jwt/hand_over.h"

#include <fmt/core.h>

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

}  // namespace k8s_auth::jwt
