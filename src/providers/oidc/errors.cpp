#include "providers/oidc/session.h"

namespace k8s_auth::oidc {
namespace {

// The codes of RFC 6749, RFC 8693 and OpenID Connect.
constexpr auto kOauthErrors = std::to_array<KnownError>({
    {"invalid_client", Exit::kRefused, "the client is unknown, or its credential is wrong",
     "compare --oidc-client-id and the secret, key or identity token with the client's "
     "registration"},
    {"unauthorized_client", Exit::kRefused,
     "the client may not use this grant, or its credential is wrong",
     "allow the grant in the client's registration, or choose another --grant-type"},
    {"unsupported_grant_type", Exit::kRefused, "this grant is not offered",
     "choose another --grant-type, or switch this one on at the provider"},
    {"invalid_grant", Exit::kRefused,
     "the password, code or token that was presented is wrong, has expired or was revoked",
     "its reply says which; correct that, or sign in again"},
    {"invalid_scope", Exit::kRefused, "the client may not ask for one of the scopes",
     "correct --oidc-extra-scope; if a machine may not ask for openid, pass "
     "--oidc-use-access-token"},
    {"invalid_target", Exit::kRefused, "no token is issued for this audience or resource",
     "correct it in --oidc-auth-request-extra-params, or allow it for the client"},
    {"access_denied", Exit::kRefused, "the person or the provider declined the request",
     "check that this identity is allowed to use the client"},
    {"login_required", Exit::kNeedsPerson, "the person has to sign in",
     "remove prompt=none from --oidc-auth-request-extra-params"},
    {"consent_required", Exit::kNeedsPerson, "the person has to consent",
     "pass --oidc-auth-request-extra-params prompt=consent"},
});

}  // namespace

Service service() { return {"the OIDC provider", kOauthErrors}; }

}  // namespace k8s_auth::oidc
