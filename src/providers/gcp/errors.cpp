#include <array>

#include "k8s_auth/util/text.h"
#include "providers/gcp/services.h"

namespace k8s_auth::gcp {
namespace {

constexpr std::string_view kSignInAgain =
    "run `gcloud auth application-default login`; a server is better off with federation";
constexpr std::string_view kCheckPoolProvider =
    "compare the audience with the `name` from `gcloud iam workload-identity-pools providers "
    "describe`: it holds the project's number, not its id";

constexpr auto kKnownErrors = std::to_array<KnownError>({
    {"invalid_grant", Exit::kRefused, "the service account has no such key",
     "the key was deleted or disabled, or is another account's: create a new one with `gcloud iam "
     "service-accounts keys create`",
     "Invalid JWT Signature"},
    {"invalid_grant", Exit::kRefused, "this machine's clock differs too much from Google's",
     "set the clock right on this machine or node", "short-lived token"},
    {"invalid_grant", Exit::kUnknownIdentity, "the service account does not exist",
     "check `client_email`, and that the account was not deleted", "account not found"},
    {"invalid_grant", Exit::kNeedsPerson, "the organisation's policy wants a new sign-in",
     kSignInAgain, "reauth related error"},
    {"invalid_grant", Exit::kRefused, "the refresh token has expired or was revoked", kSignInAgain,
     "expired or revoked"},
    {"invalid_grant", Exit::kRefused, "the pool provider does not allow the token's audience",
     "add it to the provider's --allowed-audiences", "expected audience", Topic::kAudience},
    {"invalid_grant", Exit::kRefused, "the federated token has expired",
     "check whatever renews it, and this machine's clock", "is stale"},
    {"invalid_grant", Exit::kRefused, "the keys of the token's issuer cannot be fetched",
     "make the issuer's discovery document public, or upload its keys to the provider with "
     "--jwk-json-path",
     "Error connecting to the given credential's issuer", Topic::kIssuerKeys},
    {"invalid_grant", Exit::kRefused, "the pool provider trusts another issuer",
     "set the provider's --issuer-uri to the token's issuer, letter for letter",
     "issuer in ID Token"},
    {"invalid_grant", Exit::kRefused, "the credential was refused",
     "renew the key, the sign-in or the federated token; the reply says what is wrong with it"},
    {"unauthorized_client", Exit::kRefused,
     "the pool provider's attribute condition refuses the token",
     "compare the provider's --attribute-condition with the token's claims", "attribute condition"},
    {"unauthorized_client", Exit::kRefused, "the OAuth client may not use this credential",
     "`client_id` must be the client that the refresh token was issued to"},
    {"invalid_target", Exit::kUnknownIdentity,
     "the pool or its provider does not exist, or is disabled", kCheckPoolProvider},
    {"invalid_request", Exit::kUnknownIdentity, "the audience is not a pool provider's name",
     kCheckPoolProvider, "Invalid value for \"audience\""},
    {"invalid_client", Exit::kUnknownIdentity, "the OAuth client does not exist",
     "check `client_id` in the credentials file", "not found"},
    {"invalid_client", Exit::kRefused, "the OAuth client was refused",
     "check `client_id` and `client_secret` in the credentials file"},
    {"deleted_client", Exit::kUnknownIdentity, "the OAuth client was deleted", kSignInAgain},
    {"PERMISSION_DENIED", Exit::kRefused,
     "the pod's Kubernetes service account is not bound to the Google one",
     "check its iam.gke.io/gcp-service-account annotation, and grant "
     "roles/iam.workloadIdentityUser on that account to "
     "serviceAccount:PROJECT.svc.id.goog[NAMESPACE/NAME]",
     "IAM returned"},
    {"PERMISSION_DENIED", Exit::kRefused, "the IAM Service Account Credentials API is off",
     "run `gcloud services enable iamcredentials.googleapis.com` in the project that the reply "
     "names",
     "has not been used in project"},
    {"PERMISSION_DENIED", Exit::kRefused, "the caller's token lacks the cloud-platform scope",
     "give the node or VM the cloud-platform access scope, or use Workload Identity",
     "insufficient authentication scopes"},
    {"PERMISSION_DENIED", Exit::kRefused,
     "the caller may not impersonate the service account, or it does not exist",
     "on that account, grant the caller roles/iam.serviceAccountTokenCreator, or "
     "roles/iam.workloadIdentityUser if it is federated"},
    {"NOT_FOUND", Exit::kUnknownIdentity,
     "the Google service account that the pod is annotated with does not exist",
     "correct the iam.gke.io/gcp-service-account annotation of its Kubernetes service account",
     "IAM returned"},
    {"NOT_FOUND", Exit::kUnknownIdentity, "the service account to impersonate does not exist",
     "check its address with `gcloud iam service-accounts list`"},
    {"INVALID_ARGUMENT", Exit::kInvalid, "a token of that lifetime is not allowed",
     "keep `token_lifetime_seconds` between 600 and 3600; up to 43200 needs the organisation "
     "policy iam.allowServiceAccountCredentialLifetimeExtension",
     "lifetime"},
    {"UNAUTHENTICATED", Exit::kRefused, "the token that asked for impersonation was refused",
     "check that the calling account is enabled"},
});

constexpr std::string_view kGcloudSignIn = "run `gcloud auth login`";

// What gcloud says in its own words, with no code of Google's.
constexpr auto kGcloudErrors = std::to_array<KnownError>({
    {"", Exit::kNeedsPerson, "gcloud is not signed in", kGcloudSignIn,
     "do not currently have an active account"},
    {"", Exit::kNeedsPerson, "gcloud is not signed in to the chosen account",
     "run `gcloud auth login`, or choose an account that `gcloud auth list` shows",
     "does not have any valid credentials"},
    {"invalid_grant", Exit::kNeedsPerson, "the organisation's policy wants a new sign-in",
     kGcloudSignIn, "Reauthentication"},
    {"invalid_grant", Exit::kNeedsPerson, "the organisation's policy wants a new sign-in",
     kGcloudSignIn, "to complete reauthentication"},
    {"", Exit::kTls, "gcloud does not trust the certificate that it got for Google",
     "name your proxy's CA with `gcloud config set core/custom_ca_certs_file FILE`",
     "CERTIFICATE_VERIFY_FAILED"},
    {"", Exit::kNetwork, "gcloud cannot reach Google",
     "check the network, HTTPS_PROXY and gcloud's own proxy properties", "ConnectionPool(host="},
});

const KnownError* gcloud_error(std::string_view errors) {
  for (const KnownError& known : kGcloudErrors) {
    if (contains(errors, known.clue)) {
      return &known;
    }
  }
  for (const KnownError& known : kKnownErrors) {
    if (contains(errors, known.code)) {
      return find_known_error(kKnownErrors, known.code, errors);
    }
  }
  return nullptr;
}

}  // namespace

Catalogue known_errors() { return kKnownErrors; }

void explain_gcloud(std::string_view errors, Diagnostic& fault) {
  // Warnings come first, and could fill the whole quotation.
  if (const std::size_t start = errors.find("ERROR: "); start != std::string_view::npos) {
    errors.remove_prefix(start);
    fault.reply = errors;
  }
  if (const KnownError* known = gcloud_error(errors)) {
    fault.code = known->exit;
    fault.provider_code = known->code;
    fault.message = known->cause;
    fault.help = known->remedy == kSignInAgain ? kGcloudSignIn : known->remedy;
  }
}

}  // namespace k8s_auth::gcp
