#include "k8s_auth/provider/federated_token.h"

#include <fmt/core.h>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/settings/placeholder.h"

namespace k8s_auth {
namespace {

// What token services commonly allow for clocks that differ.
constexpr Seconds kClockTolerance{300};

}  // namespace

FederatedToken::FederatedToken(std::string_view text, std::string where)
    : value(std::string{trim(text)}), place(std::move(where)), claims(jwt_claims(value.reveal())) {}

std::optional<FederatedToken> read_federated_token(Settings& settings, const Setting& setting,
                                                   const Value& path) {
  const auto text = settings.read_trimmed(setting, path, "the federated token file");
  if (!text) {
    return std::nullopt;
  }
  // The path is part of the cache key, and a relative one is another file in another folder.
  return FederatedToken{*text, absolute_path(path.text)};
}

void describe_federated_token(const FederatedToken& token, TimePoint now, Login& login) {
  const auto doubt = [&](std::string_view flaw, std::string_view help) {
    login.doubts.push_back(
        {.code = Exit::kCredentialFile,
         .message = fmt::format("the federated token from {} {}", token.place, flaw),
         .help = std::string{help}});
  };
  CacheKey parts{token.place};
  if (!token.claims) {
    parts.push_back(token.value.reveal());
    if (const auto placeholder = find_placeholder(token.value.reveal())) {
      doubt(fmt::format("looks like {}", placeholder->description), placeholder->remedy);
    } else {
      doubt("is not a JWT", "it should be three base64url parts joined by dots, and nothing else");
    }
  } else {
    const Claims& claims = *token.claims;
    parts.insert(parts.end(),
                 {claims.issuer, claims.subject, std::to_string(claims.audiences.size())});
    parts.insert(parts.end(), claims.audiences.begin(), claims.audiences.end());
    if (claims.subject.empty() || !claims.expires_at) {
      parts.push_back(token.value.reveal());  // its claims do not say whose it is, or for how long
    }
    login.facts.insert(login.facts.end(), {{"issuer", claims.issuer},
                                           {"subject", claims.subject},
                                           {"audience", join(claims.audiences, ", ")}});
    if (claims.expires_at) {
      login.facts.push_back({"expires", format_time(*claims.expires_at)});
    }
    if (claims.expires_at && *claims.expires_at <= now) {
      doubt(fmt::format("expired at {}, {} ago", format_time(*claims.expires_at),
                        format_duration(now - *claims.expires_at)),
            "the kubelet renews a projected token in place, but not a copy or a subPath mount; "
            "check the clock too");
      login.cache_key.reset();
    } else if (claims.not_before && *claims.not_before > now + kClockTolerance) {
      doubt("is not valid before " + format_time(*claims.not_before), "check this machine's clock");
    }
  }
  if (login.cache_key) {
    login.cache_key->insert(login.cache_key->end(), parts.begin(), parts.end());
  }
}

std::string presented_claims(const FederatedToken& token) {
  if (!token.claims) {
    return "presented a token that is not a JWT";
  }
  return fmt::format(R"(presented issuer "{}", subject "{}" and audience "{}")",
                     token.claims->issuer, token.claims->subject,
                     join(token.claims->audiences, ", "));
}

}  // namespace k8s_auth
