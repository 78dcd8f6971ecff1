#include <fmt/core.h>

#include "k8s_auth/base/text.h"
#include "k8s_auth/oidc/provider.h"

namespace k8s_auth::oidc {
namespace {

Verdict untrusted_token(const Evidence& evidence) {
  const auto claims = jwt_claims(evidence.token.reveal());
  if (!claims) {
    return Advice{
        .cause = "the token is not a JWT, so the API server's OIDC authenticator cannot read it",
        .remedy =
            "use the ID token, or name the cluster's audience or resource in "
            "--oidc-auth-request-extra-params, which makes most providers issue a JWT"};
  }
  return Advice{.remedy =
                    "have the API server trust the token's issuer and audience, in "
                    "--oidc-issuer-url and --oidc-client-id or an AuthenticationConfiguration",
                .notes = {fmt::format(R"(the token has issuer "{}" and audience "{}")",
                                      claims->issuer, join(claims->audiences, ", "))}};
}

Verdict sign_in_under_argocd(const Evidence& evidence) {
  if (evidence.cluster == nullptr || !evidence.for_argocd || !evidence.login.may_prompt) {
    return {};
  }
  return Advice{.cause = fmt::format("the grant {} needs a person, and Argo CD has none",
                                     evidence.login.method),
                .remedy =
                    "pass --grant-type client-credentials, or token-exchange with "
                    "--identity-from"};
}

constexpr auto kOidcRules = std::to_array<Rule>({
    {kUnauthorized, untrusted_token},
    {kUntried | kAccepted, sign_in_under_argocd},
});

}  // namespace

Rules rules() { return kOidcRules; }

}  // namespace k8s_auth::oidc
