#include "k8s_auth/identity/cluster_trust.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::identity {
namespace {

// As one line of JSON, which the API server reads as it does YAML.
std::string authentication_configuration(const Claims& claims) {
  Json entry;
  entry["issuer"] = {{"url", claims.issuer},
                     {"audiences", Json::array({claims.audiences.front()})}};
  // Without a prefix, another cluster's service account would pass for this cluster's own.
  entry["claimMappings"]["username"] = {{"claim", "sub"}, {"prefix", claims.issuer + "#"}};
  // An issuer such as GitHub signs for anyone. Argo CD's own pods have several subjects.
  if (!claims.subject.starts_with("system:serviceaccount:")) {
    entry["claimValidationRules"].push_back({{"claim", "sub"}, {"requiredValue", claims.subject}});
  }
  return to_json_text({{"apiVersion", "apiserver.config.k8s.io/v1beta1"},
                       {"kind", "AuthenticationConfiguration"},
                       {"jwt", Json::array({entry})}});
}

}  // namespace

Verdict untrusted_issuer(const Evidence& evidence) {
  const std::optional<Claims> claims = jwt_claims(evidence.token.reveal());
  if (!claims) {
    return {};
  }
  Advice advice{
      .notes = {fmt::format(R"(the token has issuer "{}", audience "{}" and subject "{}")",
                            claims->issuer, join(claims->audiences, ", "), claims->subject)}};
  if (claims->audiences.empty() || claims->subject.empty() || !claims->expires_at) {
    advice.cause =
        "an API server takes another issuer's token only with an audience, a subject and "
        "an expiry";
    advice.remedy = "get a token that has all three, such as a projected one";
  } else if (!claims->issuer.starts_with("https://")) {
    advice.cause = "an API server trusts only an issuer that is an https URL";
    advice.remedy = "give the issuer such a name, and serve its discovery document there";
  } else if (claims->issuer.starts_with("https://kubernetes.default")) {
    advice.cause = "the receiving cluster takes that issuer's name for its own";
    advice.remedy =
        "give the token's own cluster a --service-account-issuer that the other can reach";
  } else {
    advice.notes.push_back(
        fmt::format("this trusts it: `{}`", authentication_configuration(*claims)));
    advice.remedy =
        "give the API server that configuration with --authentication-config; if it has it "
        "already, check in its log that it can fetch the issuer's keys";
  }
  return advice;
}

}  // namespace k8s_auth::identity
