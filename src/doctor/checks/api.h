#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/http/message.h"

// Reading a Kubernetes API server's replies.
namespace k8s_auth::doctor {

// 30 for a 401, 31 for a 403 and 28 for anything else. `asked` continues "when asked …".
Diagnostic describe_api_failure(const Response& response, std::string_view asked);

// The JSON object of a successful reply. Throws the failure of any other.
Json api_reply(const Response& response, std::string_view asked);

// A 403 names the user whom it turns away. Empty when this reply does not.
std::string forbidden_user(const Response& response);

}  // namespace k8s_auth::doctor
