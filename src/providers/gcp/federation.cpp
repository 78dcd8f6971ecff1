#include "providers/gcp/federation.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

Token exchange_subject_token(const Federation& federation, const std::string& subject_token,
                             Io& io) {
  Fields form{
      {"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
      {"audience", federation.audience},
      {"scope", federation.impersonation_follows ? std::string{kCloudScope} : both_scopes(' ')},
      {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
      {"subject_token_type", federation.subject_token_type},
      {"subject_token", subject_token}};
  // A client's own project takes the place of this one.
  if (!federation.user_project.empty() && federation.client.id.empty()) {
    form.emplace_back("options", to_json_text({{"userProject", federation.user_project}}));
  }
  return request_token(kStsService, federation.token_url, form, io, federation.client);
}

}  // namespace

Exchanger pool_exchanger(const Federation& federation) {
  const auto exchange = [federation](const Token& given, Io& io) {
    try {
      Token token = exchange_subject_token(federation, given.bearer().reveal(), io);
      token.identity = jwt_claims(given.bearer().reveal()).value_or(Claims{}).subject;
      return token;
    } catch (Error& error) {
      if (is_refusal(error.first())) {
        error.first().notes.push_back("the pool provider is " + federation.audience);
      }
      throw;
    }
  };
  const std::string& type = federation.subject_token_type;
  return {.method = "external_account",
          .audience = "https:" + federation.audience,
          .hops = {{.identity = {.endpoint = printable_url(federation.token_url),
                                 .audience = federation.audience},
                    .facts = {{"pool provider", federation.audience}},
                    .key = {federation.token_url, federation.audience},
                    .exchange = exchange}},
          .takes_jwt = !type.ends_with(":saml2") && !type.ends_with(":aws4_request"),
          .keeps_expiry = !federation.impersonation_follows};
}

std::string default_sts_url(SettingsReader& settings) {
  return fmt::format("{}/v1/token", trim_end(settings.get(kStsEndpoint).text, "/"));
}

Exchanger pool_from_flags(SettingsReader& settings) {
  return pool_exchanger({.token_url = default_sts_url(settings),
                         .audience = audience_of(settings.require(kPoolProvider).text),
                         .subject_token_type = "urn:ietf:params:oauth:token-type:jwt",
                         .impersonation_follows = static_cast<bool>(settings.peek(kImpersonate))});
}

}  // namespace k8s_auth::gcp
