#include "providers/gcp/impersonation.h"

namespace k8s_auth::gcp {

Login impersonated_service_account(const CredentialFields& fields) {
  const Impersonation target{
      .url = fields.url("service_account_impersonation_url", Need::kRequired),
      .delegates = fields.list("delegates")};
  if (!fields.has("source_credentials")) {
    fields.reject("source_credentials", "is missing");
    return {};
  }
  Login login = read_credential(fields.object("source_credentials"));
  login.hops.push_back(impersonation(target, login.identity().text()));
  login.method = "impersonated_service_account";
  return login;
}

}  // namespace k8s_auth::gcp
