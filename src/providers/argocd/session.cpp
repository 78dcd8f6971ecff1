#include "providers/argocd/session.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"
#include "providers/argocd/settings.h"

namespace k8s_auth::argocd {
namespace {

constexpr std::string_view kUnauthenticated = "Unauthenticated";

constexpr std::array kArgoCdErrors{
    KnownError{.code = kUnauthenticated,
               .exit = Exit::kRefused,
               .cause = "the account is disabled",
               .remedy = "set `admin.enabled` or `accounts.NAME.enabled` to true in argocd-cm",
               .clue = "is disabled"},
    KnownError{.code = kUnauthenticated,
               .exit = Exit::kRefused,
               .cause = "the account may not log in with a password",
               .remedy = "add `login` to `accounts.NAME` in argocd-cm",
               .clue = "login capability"},
    KnownError{.code = kUnauthenticated,
               .exit = Exit::kRefused,
               .cause = "the name or the password is wrong, or the account is locked",
               .remedy = "check the name, which must be a local account's, and whether the "
                         "password has been changed"},

    KnownError{.code = "access_denied",
               .exit = Exit::kRefused,
               .cause = "the connector does not accept the token",
               .remedy = "give the connector this token's `issuer`, `scopes: [openid]` and "
                         "`userNameKey: sub`; only argocd-dex-server's log has the reason"},
    KnownError{
        .code = "invalid_request",
        .exit = Exit::kUnknownIdentity,
        .cause = "no connector of that id can exchange tokens",
        .remedy = "give --dex-connector the `id` of a connector of type oidc in `dex.config`",
        .clue = "Requested connector"},
    KnownError{.code = "unsupported_grant_type",
               .exit = Exit::kInvalid,
               .cause = "token exchange is turned off, or this Dex is too old for it",
               .remedy = "remove `oauth2.grantTypes` from `dex.config`, or upgrade Argo CD"},
};

constexpr std::string_view kUserInfoPath = "/api/v1/session/userinfo";

// After five failures, Argo CD refuses a name until this long after the last.
constexpr long kLockoutSeconds = 300;

// For a token that states no expiry.
constexpr std::chrono::hours kUsualSessionLife{24};

Service argo_cd() { return {.name = "Argo CD", .errors = known_errors()}; }

Diagnostic session_failure(const Response& response) {
  constexpr int kGrpcUnauthenticated = 16;
  const Json body = parse_object_or_null(response.body);
  ErrorReply said = read_error_reply(response);
  if (body.contains("code")) {
    // `error` repeats the message here, and is no code as in OAuth.
    said = {.code = std::string{integer_at(body, "code") == kGrpcUnauthenticated ? kUnauthenticated
                                                                                 : ""},
            .message = text_at(body, body.contains("message") ? "message" : "error")};
  }
  Diagnostic fault = describe_failure(argo_cd(), response, said);
  if (response.status / 100 == 3) {
    fault.help =
        "Argo CD redirects plain HTTP to HTTPS, and a sign-in proxy to its own page: drop "
        "--plaintext, or bypass the proxy with --port-forward-namespace";
  } else if (response.status == 404 || response.status == 405) {
    fault.help = "check that the address is Argo CD's, with its root path if it has one";
  }
  return fault;
}

Json session_reply(const Response& response) {
  if (!response.ok()) {
    fail(session_failure(response));
  }
  return json_reply(argo_cd(), response);
}

// Argo CD looks at the account's state only once the password has matched.
bool counts_towards_lockout(const Response& response) {
  const KnownError* known = find_known_error(known_errors(), kUnauthenticated, response.body);
  return response.status == 401 && known != nullptr && known->clue.empty();
}

// Counted from our own clock, as the server's may differ.
TimePoint session_expiry(const Secret& token, TimePoint asked_at) {
  const Json claims = jwt_payload(token.reveal());
  const auto issued = time_at(claims, "iat");
  const auto expires = time_at(claims, "exp");
  if (issued && expires) {
    return asked_at + (*expires - *issued);
  }
  return expires.value_or(asked_at + kUsualSessionLife);
}

Token create_session(const Server& server, const std::string& username, const Password& password,
                     const Io& io) {
  const Json credentials{{"username", username}, {"password", password.value.reveal()}};
  const Response response = server.post_once(kSessionPath, to_json_text(credentials), io);
  if (counts_towards_lockout(response)) {
    Diagnostic refusal = session_failure(response);
    explain_wrong_password(password, username, refusal);
    refusal.notes.push_back(fmt::format(
        "five failures lock the account, even to the right password, so this one is not sent "
        "again for {} s; another one is sent at once",
        kLockoutSeconds));
    refusal.notes.emplace_back(
        "if the password is right, the account is locked: wait that long, or restart argocd-server "
        "to unlock it and run `argocd-k8s-auth cache clear` (with this run's --cache-dir, if any)");
    refusal.retry_after_seconds = kLockoutSeconds;
    fail(std::move(refusal));
  }
  const Secret token = required_secret(argo_cd(), session_reply(response), "token");
  return {.credential = token, .expires_at = session_expiry(token, response.asked_at)};
}

// Whose token it is, unless Argo CD no longer honours it, which it says with a 200.
std::optional<std::string> token_holder(const Server& server, const Secret& token, const Io& io) {
  const Response response = server.get(kUserInfoPath, token, io);
  if (response.status == 401) {
    return std::nullopt;
  }
  const Json user = session_reply(response);
  if (!user.empty() && !member(user, "loggedIn").is_boolean()) {
    fail_nonsense(argo_cd(), "does not say who is logged in");
  }
  return is_true_at(user, "loggedIn") ? std::optional{text_at(user, "username")} : std::nullopt;
}

void check_encoding(const Secret& password, const std::string& place) {
  if (!is_utf8(password.reveal())) {
    fail({.code = Exit::kCredentialFile,
          .message = fmt::format("the password from {} is not UTF-8 text", place),
          .help = "save it as UTF-8, the only encoding that Argo CD's API takes"});
  }
}

// The statuses by which Argo CD, as Dex's proxy, speaks for itself.
Diagnostic dex_failure(const Service& dex, const Response& response) {
  Diagnostic fault = describe_failure(dex, response, read_error_reply(response));
  if (response.status == 404 || response.status == 415) {  // its own API takes no form
    fault.code = Exit::kInvalid;
    fault.message = "there is no Dex at this address";
    fault.help =
        "set `url` and `dex.config` in argocd-cm, and check that the address is Argo CD's, with "
        "its root path if it has one";
  } else if (response.status == 502 || contains(response.header("location"), "sso_error")) {
    fault.message = "Argo CD's Dex is down or failing";
    fault.help = "check that argocd-dex-server runs, and read its log";
  }
  return fault;
}

Token exchange_at_dex(const Server& server, const std::string& connector, const Secret& given,
                      const Io& io) {
  // The client is named in the form, since a cluster's service proxy removes Authorization.
  const Response response =
      server.post_form("/api/dex/token",
                       {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                        {"client_id", "argo-cd-cli"},
                        {"connector_id", connector},
                        {"scope", "openid email profile groups federated:id"},
                        {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                        {"subject_token_type", "urn:ietf:params:oauth:token-type:id_token"},
                        {"subject_token", given.reveal()}},
                       io);
  const Service dex{"Argo CD's Dex", known_errors()};
  if (!response.ok()) {
    fail(dex_failure(dex, response));
  }
  Token token = oauth_token(dex, response);
  // Argo CD's RBAC knows the user by this name, and not by Dex's encoded subject.
  token.identity = quote_outside(
      text_at(member(jwt_payload(token.bearer().reveal()), "federated_claims"), "user_id"));
  return token;
}

}  // namespace

Catalogue known_errors() { return kArgoCdErrors; }

Login password_login(const Server& server, const std::string& username, const Password& password,
                     const std::optional<HomeCluster>& home, const FileAccess& files) {
  if (!password.secret) {
    check_encoding(password.value, password.place);
  }
  // The cluster's own login comes first, so that its failure is not taken for Argo CD's.
  const auto fetch = [password, home](Io& io) {
    const KubeClient* cluster = home ? &home->client(io) : nullptr;
    const Secret value = password.secret && cluster != nullptr
                             ? fetch_password(*password.secret, *cluster, io)
                             : password.value;
    check_encoding(value, password.place);
    return Token{value};
  };
  Hop session{.identity = {.account = username, .endpoint = server.address()},
              .key = server.cache_key(files),
              .exchange = [=](const Token& given, Io& io) {
                return create_session(server, username,
                                      {given.bearer(), password.place, password.secret}, io);
              }};
  extend(session.key, {username, std::string{kHoldsPassword}});  // the source's result is one
  return {.method = "password",
          .source = {.facts = {{"password", "from " + password.place}},
                     .known_by = KnownBy::kResult,
                     .fetch = fetch},
          .hops = {std::move(session)},
          .costly = true,
          .guards_lockout = true,
          .confirm = [=](const Token& token, Io& io) {
            return token_holder(server, token.bearer(), io) == username;
          }};
}

Login token_login(const Server& server, const Secret& token, const std::string& origin) {
  const auto vouch = [=](Io& io) {
    const auto holder = token_holder(server, token, io);
    if (!holder) {
      fail({.code = Exit::kRefused,
            .message = "Argo CD does not accept the token, and no password is given",
            .origin = origin,
            .notes = {"a token ends when it expires or its account's password changes"},
            .help = "pass --password-from-secret or --password-file to get a new one"});
    }
    const auto expires = jwt_claims(token.reveal()).value_or(Claims{}).end(io.now());
    return Token{.credential = token,
                 .expires_at = expires.value_or(io.now() + kUsualSessionLife),
                 .identity = *holder};
  };
  return {.method = "token",
          .source = {.identity = {.endpoint = server.address()},
                     .known_by = KnownBy::kResult,
                     .fetch = vouch}};
}

Exchanger dex_exchanger(const Server& server, SettingsReader& settings) {
  const bool has_usual_name =
      !settings.peek(kDexConnector) && settings.peek(kIdentityFrom).text == "github";
  const std::string connector =
      has_usual_name ? "github-actions" : settings.require(kDexConnector).text;
  Hop hop{.identity = {.endpoint = server.address()},
          .facts = {{"connector", connector}},
          .key = server.cache_key(settings.files()),
          .exchange = [=](const Token& given, Io& io) {
            return exchange_at_dex(server, connector, given.bearer(), io);
          }};
  hop.key.push_back(connector);
  // Dex takes any audience. This one keeps the token from serving elsewhere.
  return {.method = "dex", .audience = "argo-cd", .hops = {std::move(hop)}};
}

}  // namespace k8s_auth::argocd
