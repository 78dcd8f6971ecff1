#include <algorithm>
#include <array>

#include "doctor/refusal/inquiry.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

using Against = Objection::Kind;

// In the API server's words, a claim's name follows `start` if `subject` is empty.
struct Phrase {
  std::string_view start;
  Against kind;
  std::string_view subject = "-";
  std::string_view before_wanted;
  std::string_view after_wanted = "]";
};

constexpr std::string_view kNoSuchKey = "no such key: ";

constexpr auto kPhrases = std::to_array<Phrase>({
    {"authenticator not initialized", Against::kDiscovery},
    {"fetching keys", Against::kKeys},
    {"failed to verify id token signature", Against::kSignature},
    {"invalid signature", Against::kSignature},
    {"error in cryptographic primitive", Against::kSignature},
    {"unsupported algorithm", Against::kAlgorithm, "alg", "expected ", " got"},
    {"oidc: malformed jwt", Against::kMalformed},
    {"oidc: failed to unmarshal claims", Against::kMalformed},
    {"oidc: expected audience in ", Against::kAudience, "aud", " in ", " got"},
    {"oidc: expected audience ", Against::kAudience, "aud", "audience ", " got"},
    {"token audiences ", Against::kAudience, "aud", "target audiences "},
    {"oidc: token is expired", Against::kExpired},
    {"service account token has expired", Against::kExpired},
    {"before the nbf", Against::kEarly, "nbf"},
    {"service account token is not valid yet", Against::kEarly, "nbf"},
    {"service account token is issued in the future", Against::kEarly, "iat"},
    {"oidc: parse username claims ", Against::kUserName, ""},
    {"oidc: email not verified", Against::kUnverified},
    {"oidc: parse 'email_verified' claim", Against::kUnverified},
    {"oidc: parse groups claim ", Against::kGroups, ""},
    {"oidc: could not expand distributed claims", Against::kRemoteGroups},
    {"oidc: parse uid claim ", Against::kUid, ""},
    {"oidc: required claim ", Against::kRequired, "", "want = "},
    {"oidc: parse claim ", Against::kRequired, ""},
    {"username claim expression", Against::kExpression, "claimMappings.username", kNoSuchKey},
    {"group claim expression", Against::kExpression, "claimMappings.groups", kNoSuchKey},
    {"uid claim expression", Against::kExpression, "claimMappings.uid", kNoSuchKey},
    {"claim validation expression", Against::kExpression, "claimValidationRules", kNoSuchKey},
    {"user info validation rule", Against::kExpression, "userValidationRules", kNoSuchKey},
    {"extra claim expression", Against::kExpression, "claimMappings.extra", kNoSuchKey},
    {", expression '", Against::kExpression, "claimMappings.extra",
     kNoSuchKey},  // it has no heading
    {"serviceaccounts \"", Against::kAccountGone},
    {"has been deleted", Against::kAccountGone},
    {"service account UID", Against::kAccountReplaced},
    {"ServiceAccount UID", Against::kAccountReplaced},
    {"oken has been invalidated", Against::kOwnerGone},
    {"does not match server's copy", Against::kOwnerGone},
    {"does not match service account secret ref claim", Against::kOwnerGone},
    {"does not match service account pod ref claim", Against::kOwnerGone},
    {"does not match service account node ref claim", Against::kOwnerGone},
    {"has been marked invalid", Against::kUnused},
});

std::string_view text_between(std::string_view text, std::string_view before,
                              std::string_view after) {
  const std::size_t at = before.empty() ? std::string_view::npos : text.find(before);
  text = at == std::string_view::npos ? "" : text.substr(at + before.size());
  return text.substr(0, text.find(after));
}

// It is quoted, or else ends at a space.
std::string claim_name_at(std::string_view text) {
  return std::string{text.starts_with('"') ? text_between(text, "\"", "\"")
                                           : trim_end(text.substr(0, text.find(' ')), ":")};
}

// The values of a flag that takes a list, however they are spread over its mentions.
std::vector<std::string> listed_values(const trust::ApiServer& server, std::string_view flag) {
  std::vector<std::string> values;
  for (const std::string& mention : server.values(flag)) {
    for (const std::string_view value : split(mention, ',')) {
      values.emplace_back(trim(value));
    }
  }
  return values;
}

Objection objection_to_mapped_claims(const trust::ApiServer& server, const Json& claims) {
  const std::string named = server.last("oidc-username-claim");
  const std::string user = named.empty() ? "sub" : named;
  if (!member(claims, user).is_string()) {
    return {Against::kUserName, user};
  }
  if (user == "email" && claims.contains("email_verified") &&
      !is_true_at(claims, "email_verified")) {
    return {Against::kUnverified};
  }
  const std::string groups = server.last("oidc-groups-claim");
  if (const Json& value = member(claims, groups);
      value.is_object() || !std::ranges::all_of(value, &Json::is_string)) {
    return {Against::kGroups, groups};
  }
  for (const std::string& pair : server.values("oidc-required-claim")) {
    const std::size_t sign = pair.find('=');
    const std::string name{trim(pair.substr(0, sign))};
    const std::string value{trim(pair.substr(sign + 1))};
    if (member(claims, name) != Json(value)) {
      return {Against::kRequired, name, value};
    }
  }
  return {};
}

}  // namespace

// The earliest phrase counts, since a rule's own message, which may say anything, comes last.
Objection objection_in(std::string_view reason) {
  if (reason.empty() || reason == "invalid bearer token") {
    return {};
  }
  const Phrase& phrase = *std::ranges::min_element(
      kPhrases, {}, [&](const Phrase& each) { return reason.find(each.start); });
  const std::size_t at = reason.find(phrase.start);
  if (at == std::string_view::npos) {
    return {Against::kOther};
  }
  const std::string_view wanted =
      text_between(reason.substr(at), phrase.before_wanted, phrase.after_wanted);
  return {.kind = phrase.kind,
          .subject = phrase.subject.empty() ? claim_name_at(reason.substr(at + phrase.start.size()))
                                            : std::string{phrase.subject},
          .wanted = replace_all(trim(wanted, "[]\""), "\" \"", ", ")};
}

Objection objection_by_flags(const trust::ApiServer& server, const Secret& token) {
  const std::optional<Claims> claims = jwt_claims(token.reveal());
  if (!claims || claims->issuer.empty() || claims->issuer != server.last("oidc-issuer-url")) {
    return {};
  }
  std::vector<std::string> algorithms = listed_values(server, "oidc-signing-algs");
  if (algorithms.empty()) {
    algorithms = {"RS256"};
  }
  if (std::ranges::count(algorithms, text_at(jwt_header(token.reveal()), "alg")) == 0) {
    return {Against::kAlgorithm, "alg", join(algorithms, ", ")};
  }
  if (const std::string client = server.last("oidc-client-id");
      std::ranges::count(claims->audiences, client) == 0) {
    return {Against::kAudience, "aud", client};
  }
  return objection_to_mapped_claims(server, jwt_payload(token.reveal()));
}

}  // namespace k8s_auth::doctor
