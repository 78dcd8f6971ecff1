#include "k8s_auth/util/url.h"
#include "providers/gcp/credentials/credentials_file.h"
#include "providers/gcp/services.h"

// The refresh token of a person who signed in through a workforce pool.
namespace k8s_auth::gcp {

Login external_account_authorized_user(const CredentialFields& fields) {
  const std::string url = fields.url("token_url", Need::kRequired);
  const Fields form{{"grant_type", "refresh_token"},
                    {"refresh_token", fields.secret("refresh_token", Need::kRequired).reveal()}};
  const OauthClient client{fields.id("client_id", Need::kRequired),
                           fields.secret("client_secret", Need::kRequired)};
  const std::string pool = fields.text("audience");
  return {.method = "external_account_authorized_user",
          .source = {.identity = {.description = "a user of " + (pool.empty() ? client.id : pool),
                                  .endpoint = printable_url(url),
                                  .audience = pool},
                     .fetch = [url, form, client](Io& io) {
                       return request_token(kStsService, url, form, io, client);
                     }}};
}

}  // namespace k8s_auth::gcp
