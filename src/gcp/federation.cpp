#include "k8s_auth/gcp/federation.h"

#include <fmt/core.h>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/gcp/settings.h"

namespace k8s_auth::gcp {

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

Login federation_login(const Federation& federation) {
  return {.method = "external_account",
          .identity = federation.audience,
          .endpoint = federation.token_url,
          .facts = {{"pool provider", federation.audience}},
          .cache_key = CacheKey{federation.token_url, federation.audience}};
}

Login federate(const Federation& federation, const FederatedToken& token, TimePoint now) {
  Login login = federation_login(federation);
  if (token.claims && !token.claims->subject.empty()) {
    login.identity = token.claims->subject;
  }
  describe_federated_token(token, now, login);
  if (!token.claims && federation.subject_token_type.ends_with(":saml2")) {
    login.doubts.clear();  // it is not meant to be a JWT
  }
  login.exchange = [federation, token](Io& io) {
    try {
      return exchange_subject_token(federation, token.value.reveal(), io);
    } catch (Error& error) {
      if (error.code() == Exit::kRefused && token.claims) {
        error.first().notes.push_back(presented_claims(token));
      }
      if (error.code() == Exit::kRefused || error.code() == Exit::kUnknownIdentity) {
        error.first().notes.push_back("the pool provider is " + federation.audience);
      }
      throw;
    }
  };
  return login;
}

Login federate_later(const Federation& federation, std::function<FederatedToken(Io&)> fetch) {
  Login login = federation_login(federation);
  login.cache_key.reset();
  login.complete = [federation, fetch = std::move(fetch)](Io& io) {
    const FederatedToken token = fetch(io);
    return federate(federation, token, io.now());
  };
  return login;
}

std::string default_sts_url(Settings& settings) {
  return fmt::format("{}/v1/token", trim_end(settings.get(kStsEndpoint).text, "/"));
}

Login federation_from_flags(Settings& settings, TimePoint now) {
  const Federation federation{
      .token_url = default_sts_url(settings),
      .audience = audience_of(settings.require(kPoolProvider).text),
      .subject_token_type = "urn:ietf:params:oauth:token-type:jwt",
      .impersonation_follows = static_cast<bool>(settings.peek(kImpersonate))};
  const Value path = require_path(settings, kFederatedTokenFile);
  const auto token =
      path ? read_federated_token(settings, kFederatedTokenFile, path) : std::nullopt;
  return token ? federate(federation, *token, now) : Login{};
}

SubjectFormat::SubjectFormat(const CredentialFields& source) {
  const CredentialFields format = source.object("format");
  const std::string type = format.text("type");
  if (type == "json") {
    json_field_ = format.text("subject_token_field_name", Need::kRequired);
  } else if (!type.empty() && type != "text") {
    format.reject("type", "must be text or json");
  }
}

std::string SubjectFormat::extract(std::string content, const std::string& what,
                                   Exit failure) const {
  std::string text = decode_text(std::move(content));
  if (!json_field_.empty()) {
    text = text_at(parse_json(text, what, failure), json_field_);
  }
  if (trim(text).empty()) {
    fail({.code = failure,
          .message = json_field_.empty()
                         ? what + " is empty"
                         : fmt::format("{} has no string named `{}`", what, json_field_)});
  }
  return std::string{trim(text)};
}

}  // namespace k8s_auth::gcp
