#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/diagnostic.h"

namespace k8s_auth {

// The addresses of `host`: an empty list when DNS says that it has none, and nothing when DNS
// fails or gives no answer within `limit`.
std::optional<std::vector<std::string>> look_up(const std::string& host, Milliseconds limit);

// `what` names the host for a reader.
Diagnostic unknown_host(std::string_view what);
Diagnostic dns_failure(std::string_view what);

}  // namespace k8s_auth
