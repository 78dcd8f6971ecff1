#include "providers/argocd/errors.h"

#include <array>

namespace k8s_auth::argocd {
namespace {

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

}  // namespace

Catalogue known_errors() { return kArgoCdErrors; }

}  // namespace k8s_auth::argocd
