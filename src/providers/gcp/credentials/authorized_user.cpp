#include "k8s_auth/util/url.h"
#include "providers/gcp/credentials/credentials_file.h"
#include "providers/gcp/services.h"

// A person's refresh token, as `gcloud auth application-default login` saves it.
namespace k8s_auth::gcp {

Login authorized_user(const CredentialFields& fields) {
  Fields form{{"grant_type", "refresh_token"},
              {"refresh_token", fields.secret("refresh_token", Need::kRequired).reveal()}};
  const OauthClient client{fields.id("client_id"), fields.secret("client_secret")};
  if (!client.id.empty()) {
    form.emplace_back("client_id", client.id);
  }
  if (!client.secret.empty()) {
    form.emplace_back("client_secret", client.secret.reveal());
  }
  std::string url = fields.url("token_uri");
  if (url.empty()) {
    url = kOauthTokenUrl;
  }
  const std::string account = fields.remark("account");
  return {.method = "authorized_user",
          .source = {.identity = {.account = account,
                                  .description = account.empty() ? "a user of " + client.id : "",
                                  .endpoint = printable_url(url)},
                     .fetch = [url, form](Io& io) {
                       return request_token(kOauthService, url, form, io);
                     }}};
}

}  // namespace k8s_auth::gcp
