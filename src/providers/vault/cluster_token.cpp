#include "providers/vault/cluster_token.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "providers/vault/errors.h"
#include "providers/vault/settings.h"

namespace k8s_auth::vault {
namespace {

Diagnostic denied_path(std::string_view path, std::string_view capability) {
  return {
      .message = fmt::format("Vault's policies do not allow this login to use {}", path),
      .help = fmt::format(R"(check --vault-path, or add `path "{}" {{ capabilities = ["{}"] }}` )"
                          "to one of the login's policies",
                          path, capability)};
}

// A caching Vault Proxy repeats an old reply, whose lease then seems longer than the token's life.
Token no_longer_than_its_claims(Secret token, TimePoint end) {
  const Claims claims = jwt_claims(token.reveal()).value_or(Claims{});
  return {.credential = std::move(token),
          .expires_at = std::min(end, claims.expires_at.value_or(end)),
          .identity = quote_outside(claims.subject)};
}

ClusterToken service_account_token(const Server& server, const std::string& path,
                                   SettingsReader& settings) {
  Json fields{{"cluster_role_binding", settings.is_on(kClusterWide)}};
  if (const Value name_space = settings.get(kAccountNamespace)) {
    fields["kubernetes_namespace"] = name_space.text;
  }
  const std::string body = to_json_text(fields);
  // The reply does not tell a generated account from a lasting one, so both end with the login.
  const auto ask = [=](const Token& login, Io& io) {
    const TimePoint asked_at = io.now();
    const Json reply = server.send({path, body, login.bearer(), denied_path(path, "update")}, io);
    const Secret token = required_secret(service(), member(reply, "data"), "service_account_token");
    return no_longer_than_its_claims(
        token, std::min(login.expires_at, end_of_life(reply, "lease_duration", asked_at)));
  };
  return {.hop = {.key = {body}, .exchange = ask}, .ends_with_login = true};
}

ClusterToken identity_token(const Server& server, const std::string& path) {
  const auto ask = [=](const Token& login, Io& io) {
    const TimePoint asked_at = io.now();
    const Json reply = server.send({path, "", login.bearer(), denied_path(path, "read")}, io);
    const Json& data = member(reply, "data");
    const Secret token = required_secret(service(), data, "token");
    return no_longer_than_its_claims(token, end_of_life(data, "ttl", asked_at));
  };
  return {.hop = {.exchange = ask}};
}

}  // namespace

ClusterToken read_cluster_token(const Server& server, SettingsReader& settings) {
  const std::string path{trim(settings.require(kPath).text, "/")};
  ClusterToken token = is_engine_path(path) ? service_account_token(server, path, settings)
                                            : identity_token(server, path);
  token.hop.identity.endpoint = fmt::format("{}/v1/{}", server.address(), path);
  token.hop.facts = {{"Vault path", path}};
  if (!server.client_certificate().empty()) {
    token.hop.certificate = [pem = server.client_certificate()] { return pem; };
  }
  token.hop.key.push_back(path);
  extend(token.hop.key, server.key());
  return token;
}

}  // namespace k8s_auth::vault
