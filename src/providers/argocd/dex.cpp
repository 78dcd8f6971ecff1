#include "providers/argocd/dex.h"

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "providers/argocd/errors.h"
#include "providers/argocd/settings.h"

namespace k8s_auth::argocd {
namespace {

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
