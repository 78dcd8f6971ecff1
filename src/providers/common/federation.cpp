#include "k8s_auth/providers/common/federation.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// What token services commonly allow for clocks that differ.
constexpr Seconds kClockTolerance{300};
constexpr Seconds kSkewOfSyncedClocks{5};

std::vector<Diagnostic> flaws_of(const IdentityToken& token, TimePoint now) {
  const auto flaw = [&](std::string_view what, std::string_view help, TimePoint end = {}) {
    return std::vector<Diagnostic>{
        {.code = Exit::kCredentialFile,
         .message = fmt::format("the federated token from {} {}", token.place, what),
         .help = std::string{help},
         .expired_at = end}};
  };
  if (!token.claims) {
    const auto placeholder = find_placeholder(token.value.reveal());
    return placeholder
               ? flaw(fmt::format("looks like {}", placeholder->description), placeholder->remedy)
               : flaw("is not a JWT",
                      "it should be three base64url parts joined by dots, and nothing else");
  }
  if (const auto end = token.claims->expires_at; end && *end <= now) {
    return flaw(
        fmt::format("expired at {}, {} ago", format_time(*end), format_duration(now - *end)),
        token.is_projected() ? "the kubelet renews a projected token in place, but not a "
                               "copy or a subPath mount; check the clock too"
                             : "get a new one from there, and check the clock",
        *end);
  }
  if (const auto start = token.claims->not_before; start && *start > now + kClockTolerance) {
    return flaw("is not valid before " + format_time(*start), "check this machine's clock");
  }
  return {};
}

bool is_valid(const Claims& claims, TimePoint now) {
  const TimePoint start = std::max(claims.not_before, claims.issued_at).value_or(now);
  return claims.expires_at > now && start <= now + kSkewOfSyncedClocks;
}

// A receiver may be bound to any claim, so only those that each rotation changes are left out.
std::string lasting_claims(const Secret& token) {
  Json payload = jwt_payload(token.reveal());
  for (const char* name : {"iat", "nbf", "exp", "jti"}) {
    payload.erase(name);
  }
  if (member(payload, "kubernetes.io").is_object()) {
    payload["kubernetes.io"].erase("warnafter");  // a time too
  }
  return to_json_text(payload);
}

std::string presented_claims(const IdentityToken& token) {
  if (!token.claims) {
    return "presented a token that is not a JWT, from " + token.place;
  }
  return fmt::format(R"(presented issuer "{}", subject "{}" and audience "{}", from {})",
                     token.claims->issuer, token.claims->subject,
                     join(token.claims->audiences, ", "), token.place);
}

}  // namespace

IdentityToken::IdentityToken(std::string_view text, std::string where)
    : value(std::string{trim(text)}), place(std::move(where)), claims(jwt_claims(value.reveal())) {}

// The place is part of the cache key, and a relative path is another file in another folder.
IdentityToken IdentityToken::from_file(std::string_view text, const std::string& path) {
  IdentityToken token{text, absolute_path(path)};
  token.is_from_file = true;
  return token;
}

bool IdentityToken::is_projected() const {
  return is_absolute(place) && claims && claims->subject.starts_with("system:serviceaccount:");
}

CacheKey IdentityToken::key(TimePoint now) const {
  if (!claims || claims->subject.empty() || !is_valid(*claims, now)) {
    return {place, value.reveal()};
  }
  // The signature cannot be checked here. The header names its key, and its length shows one that
  // is missing or was cut short.
  const auto parts = split(value.reveal(), '.');
  return {place, std::string{parts.front()}, lasting_claims(value),
          parts.back().empty() ? value.reveal() : std::to_string(parts.back().size())};
}

std::optional<IdentityToken> read_identity_token(SettingsReader& settings, const Setting& setting,
                                                 const Value& path) {
  const auto text = settings.read_file(setting, path, "the federated token file");
  return text ? std::optional{IdentityToken::from_file(*text, path.text)} : std::nullopt;
}

Source source_of(const std::optional<IdentityToken>& token, TimePoint now) {
  if (!token) {
    return {};
  }
  Source source{
      .name = token->place,
      .hints = flaws_of(*token, now),
      // Anyone can write claims into a variable, but a file holds only what was put there.
      .key = token->is_from_file ? token->key(now) : CacheKey{token->value.reveal()},
      .fetch = [value = token->value](Io& /*io*/) { return Token{value}; }};
  if (const auto& claims = token->claims) {
    source.identity = {.account = claims->subject,
                       .endpoint = claims->issuer,
                       .audience = join(claims->audiences, ", ")};
    source.facts = {{"issuer", claims->issuer},
                    {"subject", claims->subject},
                    {"audience", source.identity.audience}};
    if (claims->expires_at) {
      source.facts.push_back({"expires", format_time(*claims->expires_at)});
    }
  }
  return source;
}

Login federate(Login identity, Exchanger exchanger) {
  if (!exchanger.takes_jwt) {
    identity.source.hints.clear();
  }
  // The flaws of a token that is in hand are among the login's hints already.
  const bool tells_flaws = exchanger.takes_jwt && identity.source.hints.empty();
  auto& first = exchanger.hops.front().exchange;
  first = [exchange = std::move(first), name = identity.source.name, tells_flaws,
           takes_jwt = exchanger.takes_jwt,
           audience = exchanger.audience](const Token& given, Io& io) {
    try {
      return exchange(given, io);
    } catch (Error& error) {
      Diagnostic& fault = error.first();
      const IdentityToken token{given.bearer().reveal(), name};
      if (takes_jwt && is_refusal(fault)) {
        fault.notes.insert(fault.notes.begin(), presented_claims(token));
        add_as_notes(tells_flaws ? flaws_of(token, io.now()) : std::vector<Diagnostic>{}, fault);
      }
      if (token.claims && io.diagnose) {
        io.diagnose(token, audience, fault);
      }
      throw;
    }
  };
  std::ranges::move(exchanger.hops, std::back_inserter(identity.hops));
  identity.method = std::move(exchanger.method);
  identity.costly = identity.costly || exchanger.costly;
  identity.presentation = std::move(exchanger.presentation);
  return identity;
}

}  // namespace k8s_auth
