#include "providers/gcp/services.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"

namespace k8s_auth::gcp {
namespace {

// OAuth only recommends the field, and Go reads zero as its absence.
bool lacks_lifetime(const Json& reply) {
  return member(reply, "expires_in").is_null() || integer_at(reply, "expires_in") == 0;
}

}  // namespace

std::string both_scopes(char separator) {
  return fmt::format("{}{}{}", kCloudScope, separator, kEmailScope);
}

Token request_token(std::string_view service, const std::string& url, const Fields& form, Io& io,
                    const OauthClient& client) {
  Request request = form_post(url, form);
  request.repeatable = true;  // using one of Google's refresh tokens does not spend it
  request.allow_plain_http = true;
  if (!client.id.empty() && !client.secret.empty()) {
    // Google takes both parts as they are, where RFC 6749 would have them form-encoded.
    const Secret basic{to_base64(client.id + ":" + client.secret.reveal())};
    request.headers.emplace_back("Authorization", "Basic " + basic.reveal());
  }
  const Service described{service, known_errors()};
  const Response response = io.send(request);
  Json reply = json_reply(described, response);
  if (reply.contains("access_token") && lacks_lifetime(reply)) {
    log::warning({.message = fmt::format("{} gave the token no lifetime, so it is kept for only {}",
                                         service, format_duration(kAssumedLife))});
    reply["expires_in"] = kAssumedLife.count();
  }
  return oauth_token(described, reply, response.asked_at);
}

}  // namespace k8s_auth::gcp
