#include <fmt/core.h>

#include "k8s_auth/identity/cluster_trust.h"
#include "k8s_auth/providers/oidc/provider.h"

namespace k8s_auth::oidc {
namespace {

Verdict opaque_token(const Evidence& evidence) {
  if (jwt_claims(evidence.token.reveal())) {
    return {};
  }
  return Advice{
      .cause = "the token is not a JWT, so the API server's OIDC authenticator cannot read it",
      .remedy =
          "use the ID token, or name the cluster's audience or resource in "
          "--oidc-auth-request-extra-params, which makes most providers issue a JWT"};
}

Verdict sign_in_under_argocd(const Evidence& evidence) {
  if (evidence.cluster == nullptr || !evidence.for_argocd || !evidence.login.may_prompt) {
    return {};
  }
  return Advice{
      .cause = fmt::format("the grant {} needs a person to sign in, so Argo CD cannot use it",
                           evidence.login.method),
      .remedy =
          "pass --grant-type client-credentials, or token-exchange with "
          "--identity-from"};
}

constexpr auto kOidcRules = std::to_array<Rule>({
    {kUnauthorized, opaque_token},
    {kUnauthorized, identity::untrusted_issuer},
    {kUntried | kAccepted, sign_in_under_argocd},
});

}  // namespace

Rules rules() { return kOidcRules; }

}  // namespace k8s_auth::oidc
