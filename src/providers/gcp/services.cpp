#include "providers/gcp/services.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

// OAuth only recommends the field, and Go reads zero as its absence.
bool lacks_lifetime(const Json& reply) {
  return member(reply, "expires_in").is_null() || integer_at(reply, "expires_in") == 0;
}

constexpr std::string_view kAccountsPath = "projects/-/serviceAccounts/";
constexpr std::string_view kGenerateVerb = ":generateAccessToken";

Token generate_token(const Impersonation& target, const Secret& bearer, Io& io) {
  Json body{{"scope", Json::array({kCloudScope, kEmailScope})},
            {"lifetime", fmt::format("{}s", target.lifetime.count())}};
  if (!target.delegates.empty()) {
    body["delegates"] = target.delegates;
  }
  Request request = json_post(target.url, to_json_text(body));
  request.repeatable = true;
  request.allow_plain_http = true;  // only a credentials file can name such a URL
  request.headers.emplace_back("Authorization", "Bearer " + bearer.reveal());

  const Service service{"Google's IAM Credentials API", known_errors()};
  const Response response = io.send(request);
  const Json reply = json_reply(service, response);
  Secret value = required_secret(service, reply, "accessToken");
  const auto expires_at = time_at(reply, "expireTime");
  if (!expires_at) {
    fail_nonsense(service, "has no valid expireTime");
  }
  // That time is on Google's clock, so what counts is how far it lies from Google's now.
  const TimePoint server_now = parse_http_date(response.header("date")).value_or(response.asked_at);
  if (*expires_at <= server_now) {
    fail_nonsense(service, "holds a token that has expired");
  }
  return {std::move(value), response.asked_at + (*expires_at - server_now)};
}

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

std::string both_scopes(char separator) {
  return fmt::format("{}{}{}", kCloudScope, separator, kEmailScope);
}

Token request_token(std::string_view service, const std::string& url, const Fields& form, Io& io,
                    const OauthClient& client) {
  Request request = form_post(url, form);
  request.repeatable = true;  // using one of Google's refresh tokens does not spend it
  request.allow_plain_http = true;
  if (!client.id.empty() && !client.secret.empty()) {
    // Google takes both parts as they are, where RFC 6749 would have them form-encoded.
    const Secret basic{to_base64(client.id + ":" + client.secret.reveal())};
    request.headers.emplace_back("Authorization", "Basic " + basic.reveal());
  }
  const Service described{service, known_errors()};
  const Response response = io.send(request);
  Json reply = json_reply(described, response);
  if (reply.contains("access_token") && lacks_lifetime(reply)) {
    log::warning({.message = fmt::format("{} gave the token no lifetime, so it is kept for only {}",
                                         service, format_duration(kAssumedLife))});
    reply["expires_in"] = kAssumedLife.count();
  }
  return oauth_token(described, reply, response.asked_at);
}

std::string impersonated_account(std::string_view url) {
  const std::size_t start = url.find(kAccountsPath);
  if (start == std::string_view::npos || !url.ends_with(kGenerateVerb)) {
    return {};
  }
  url.remove_suffix(kGenerateVerb.size());
  return replace_all(url.substr(start + kAccountsPath.size()), "%40", "@");
}

Hop impersonation(const Impersonation& target, const std::string& caller) {
  const std::string account = impersonated_account(target.url);
  const std::string url = printable_url(target.url);
  return {
      .identity = {.account = account, .description = account.empty() ? url : "", .endpoint = url},
      .facts = {{"impersonated by", caller}},
      .key = {target.url, join(target.delegates, ",")},
      .exchange = [target, caller](const Token& given, Io& io) {
        try {
          return generate_token(target, given.bearer(), io);
        } catch (Error& error) {
          error.first().notes.push_back("the caller is " +
                                        (given.identity.empty() ? caller : given.identity));
          throw;
        }
      }};
}

std::optional<Hop> read_impersonation(SettingsReader& settings, const std::string& universe,
                                      const std::string& caller) {
  const Value chain = settings.get(kImpersonate);
  if (!chain) {
    return std::nullopt;
  }
  Impersonation target;
  for (const std::string_view account : split(chain.text, ',')) {
    target.delegates.push_back(fmt::format("{}{}", kAccountsPath, trim(account)));
  }
  const Value endpoint = settings.get(kIamEndpoint);
  const std::string base = endpoint ? endpoint.text : "https://iamcredentials." + universe;
  target.url =
      fmt::format("{}/v1/{}{}", trim_end(base, "/"), target.delegates.back(), kGenerateVerb);
  target.delegates.pop_back();
  return impersonation(target, caller);
}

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
