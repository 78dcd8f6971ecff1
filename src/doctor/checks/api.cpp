#include "doctor/checks/api.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kNotKubernetesHelp =
    "check that `server` is the Kubernetes API's address, and that no proxy answers in its place";

std::string status_message(const Response& response) {
  return text_at(parse_object_or_null(response.body), "message");
}

}  // namespace

Diagnostic describe_api_failure(const Response& response, std::string_view asked) {
  Diagnostic fault{
      .code = Exit::kProviderDown,
      .message = fmt::format("the cluster answered {} when asked {}", response.status, asked),
      .reply = status_message(response)};
  if (response.status == 401) {
    fault.code = Exit::kClusterUnauthorized;
    fault.message = "the cluster does not accept the credential (401)";
  } else if (response.status == 403) {
    fault.code = Exit::kClusterForbidden;
  } else {
    fault.help = is_transient(response) ? "check the API server's health, and try again"
                                        : kNotKubernetesHelp;
  }
  return fault;
}

Json api_reply(const Response& response, std::string_view asked) {
  if (!response.ok()) {
    fail(describe_api_failure(response, asked));
  }
  if (!response.body.starts_with('{')) {
    fail({.code = Exit::kProviderDown,
          .message = fmt::format("the cluster sent no JSON when asked {}", asked),
          .help = std::string{kNotKubernetesHelp}});
  }
  return parse_json(response.body, "the cluster's reply", Exit::kProviderDown);
}

std::string forbidden_user(const Response& response) {
  constexpr std::string_view kBefore = "User \"";
  const std::string message = status_message(response);
  const std::size_t start = message.find(kBefore);
  const std::size_t end = message.find("\" cannot ", start);
  if (response.status != 403 || end == std::string::npos || end < start + kBefore.size()) {
    return "";
  }
  return quote_outside(message.substr(start + kBefore.size(), end - start - kBefore.size()));
}

}  // namespace k8s_auth::doctor
