#include "k8s_auth/gcp/services.h"

#include <fmt/core.h>

namespace k8s_auth::gcp {

std::string both_scopes(char separator) {
  return fmt::format("{}{}{}", kCloudScope, separator, kEmailScope);
}

Token request_token(std::string_view service, const std::string& url, const Fields& form, Io& io,
                    const OauthClient& client) {
  Request request = form_post(url, form);
  request.allow_plain_http = true;
  if (!client.id.empty() && !client.secret.empty()) {
    // Google takes both parts as they are, where RFC 6749 would have them form-encoded.
    const Secret basic{to_base64(client.id + ":" + client.secret.reveal())};
    request.headers.emplace_back("Authorization", "Basic " + basic.reveal());
  }
  return oauth_token({service, known_errors()}, io.send(request));
}

}  // namespace k8s_auth::gcp
