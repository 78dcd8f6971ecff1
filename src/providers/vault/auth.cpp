#include "providers/vault/auth.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/util/text.h"
#include "providers/vault/server.h"
#include "providers/vault/settings.h"

namespace k8s_auth::vault {
namespace {

// By default, five failures lock an AppRole unless this long passes between two of them.
constexpr long kLockoutSeconds = 900;

constexpr std::string_view kLookUpPath = "auth/token/lookup-self";

// Vault does not admit to a stranger that a mount is missing.
Diagnostic denied_login(std::string_view method, std::string_view mount) {
  std::string help = fmt::format("check that `vault auth list` shows {}/", mount);
  if (method != "approle") {
    help += ", that the role's `token_bound_cidrs` is empty or has this machine's address";
  }
  if (method == "kubernetes") {
    help +=
        ", that its `config` names the token's cluster, and that Vault may create TokenReviews "
        "there";
  } else if (method == "approle") {
    help += ", and that `vault read sys/locked-users` does not list the role";
  }
  return {.message = fmt::format("Vault denies the login at auth/{}, and does not say why", mount),
          .help = help};
}

// Posts the previous step's credential as `field`, beside the role.
Hop login_hop(const Server& server, const std::string& method, const Json& role,
              const std::string& field, SettingsReader& settings) {
  const std::string mount = read_mount(settings, method);
  const std::string path = fmt::format("auth/{}/login", mount);
  Hop hop{.identity = {.endpoint = fmt::format("{}/v1/{}", server.address(), path)},
          .facts = {{"Vault login", path}},
          .key = server.key()};
  extend(hop.key, {path, to_json_text(role)});
  hop.exchange = [=](const Token& given, Io& io) {
    Json body = role;
    body[field] = given.bearer().reveal();
    const TimePoint asked_at = io.now();
    const Json reply = server.send(
        {.path = path, .body = to_json_text(body), .when_denied = denied_login(method, mount)}, io);
    const Json& auth = member(reply, "auth");
    if (member(auth, "mfa_requirement").is_object()) {
      fail({.code = Exit::kNeedsPerson,
            .message = fmt::format("Vault demands a second factor (MFA) at auth/{}", mount),
            .help = "leave this login out of the rules in `vault list "
                    "identity/mfa/login-enforcement`; or run `vault login`, and pass --vault-auth "
                    "token"});
    }
    return Token{required_secret(service(), auth, "client_token"),
                 end_of_life(auth, "lease_duration", asked_at)};
  };
  return hop;
}

// The file's content if one is named, or else the variable's.
Source secret_source(const Setting& variable, const Setting& file, const Value& path,
                     std::string_view what, SettingsReader& settings) {
  const std::string text =
      path ? settings.read_trimmed(file, path, fmt::format("the {} file", what)).value_or("")
           : settings.get(variable).text;
  const Secret secret{std::string{trim(text)}};
  Source source{
      .key = {secret_part(secret)}, .is_from_settings = true, .fetch = [secret](Io& /*io*/) {
        return Token{secret, TimePoint::max()};
      }};
  if (!secret.empty()) {
    source.facts = {
        {std::string{what}, "from " + (path ? path.text : std::string{variable.name()})}};
  }
  return source;
}

std::string stored_token_path(const Settings& settings) {
  return in_folder(vault_home(settings.home(), settings.variables()), ".vault-token");
}

bool names_token(const Settings& settings) {
  return settings.peek(kTokenFile) || !trim(settings.peek(kToken).text).empty();
}

// Like the CLI, we ask with no token. Which proxy answers can depend on the machine that asks.
Source proxys_token() {
  return {.facts = {{"Vault token", "none, so a Vault Proxy or Agent must add its own"}},
          .key = machine_key({}),
          .fetch = [](Io& /*io*/) {
            return Token{Secret{}, TimePoint::max()};
          }};
}

bool is_denial(const Error& error) {
  const Diagnostic& fault = error.faults().front();
  return fault.provider_code == kPermissionDenied && is_refusal(fault);
}

// The `default` policy lets every token look itself up.
bool is_shut_out(const Server& server, const Secret& token, const Io& io) {
  try {
    std::ignore = server.send({.path = std::string{kLookUpPath}, .token = token}, io);
    return false;
  } catch (const Error& error) {
    return is_denial(error);
  }
}

void describe_shut_out(const Secret& token, Diagnostic& fault) {
  if (token.empty()) {
    fault.code = Exit::kMissing;
    fault.message =
        "VAULT_TOKEN is not set, ~/.vault-token holds no token, and no Vault Proxy or Agent adds "
        "one";
    fault.help = fmt::format("set VAULT_TOKEN, {}", kToken.remedy);
    return;
  }
  fault.message =
      "Vault does not even let this token look itself up, so it is probably bound to other "
      "addresses";
  fault.notes.push_back("a token without the `default` policy gets the same answer; then " +
                        fault.help);
  fault.help = "add the address that Vault sees for this machine to the role's `token_bound_cidrs`";
}

// Vault denies a request in the same words whether the policies or the token itself are at fault.
Json send_with_token(const Server& server, const Server::Call& call, const Io& io) {
  try {
    return server.send(call, io);
  } catch (Error& error) {
    if (is_denial(error) && (call.path == kLookUpPath || is_shut_out(server, call.token, io))) {
      describe_shut_out(call.token, error.first());
    }
    throw;
  }
}

Token look_up_end(const Server& server, const Secret& token, const Io& io) {
  const TimePoint asked_at = io.now();
  const Json reply = send_with_token(
      server,
      {.path = std::string{kLookUpPath},
       .token = token,
       .when_denied = {.help = "give it `read` on auth/token/lookup-self, which tells when a "
                               "generated account ends"}},
      io);
  const Json& data = member(reply, "data");
  const TimePoint end = end_of_life(data, "ttl", asked_at);
  return {token, member(data, "expire_time").is_null() ? TimePoint::max() : end};
}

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
    const Json reply =
        send_with_token(server, {path, body, login.bearer(), denied_path(path, "update")}, io);
    const Secret token = required_secret(service(), member(reply, "data"), "service_account_token");
    return no_longer_than_its_claims(
        token, std::min(login.expires_at, end_of_life(reply, "lease_duration", asked_at)));
  };
  return {.hop = {.key = {body}, .exchange = ask}, .ends_with_login = true};
}

ClusterToken identity_token(const Server& server, const std::string& path) {
  const auto ask = [=](const Token& login, Io& io) {
    const TimePoint asked_at = io.now();
    const Json reply =
        send_with_token(server, {path, "", login.bearer(), denied_path(path, "read")}, io);
    const Json& data = member(reply, "data");
    const Secret token = required_secret(service(), data, "token");
    return no_longer_than_its_claims(token, end_of_life(data, "ttl", asked_at));
  };
  return {.hop = {.exchange = ask}};
}

}  // namespace

Hop role_login(const Server& server, const std::string& method, SettingsReader& settings) {
  // Only the jwt method can have a default role.
  const Value role = method == "jwt" ? settings.get(kRole) : settings.require(kRole);
  Hop hop = login_hop(server, method, {{"role", role.text}}, "jwt", settings);
  hop.identity.account = role.text;
  return hop;
}

Login approle_login(const Server& server, SettingsReader& settings) {
  const Secret role_id{std::string{trim(settings.require(kRoleId).text)}};
  Hop hop = login_hop(server, "approle", {{"role_id", role_id.reveal()}}, "secret_id", settings);
  hop.exchange = [log_in = std::move(hop.exchange)](const Token& given, Io& io) {
    try {
      return log_in(given, io);
    } catch (Error& error) {
      if (Diagnostic& fault = error.first(); fault.provider_code == kWrongSecretId) {
        fault.retry_after_seconds = kLockoutSeconds;
        fault.notes.push_back(fmt::format(
            "five failures lock the role for all its users, so these ids are not sent again for "
            "{} s; others are sent at once",
            kLockoutSeconds));
      }
      throw;
    }
  };
  Login login{.source = secret_source(kSecretId, kSecretIdFile, settings.get(kSecretIdFile),
                                      "secret id", settings),
              .guards_lockout = true,
              .lockout_key = hop.key};
  extend(login.lockout_key, login.source.key);
  login.hops.push_back(std::move(hop));
  return login;
}

bool has_token(const SettingsReader& settings) {
  const std::string stored = stored_token_path(settings);
  return names_token(settings) ||
         (settings.files().has(stored) && !settings.files().is_empty(stored));
}

Login token_login(const Server& server, bool end_matters, SettingsReader& settings) {
  Login login;
  if (!has_token(settings)) {
    login.source = proxys_token();
  } else if (names_token(settings)) {
    login.source =
        secret_source(kToken, kTokenFile, settings.get(kTokenFile), "Vault token", settings);
  } else {
    const std::string path = stored_token_path(settings);
    const std::string address = "-address=" + shell_quote(server.address());
    login.source = secret_source(kToken, kTokenFile, {.text = path}, "Vault token", settings);
    login.keeper = {.place = path,
                    .login_command = "vault login " + address,
                    .logout_command = "vault token revoke -self " + address};
  }
  if (end_matters) {
    login.hops.push_back({.exchange = [server](const Token& given, Io& io) {
      return look_up_end(server, given.bearer(), io);
    }});
  }
  return login;
}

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
