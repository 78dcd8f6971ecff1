#pragma once

#include <string_view>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/os/network.h"

namespace k8s_auth {

// `what` names the host for a reader.
Diagnostic unknown_host(std::string_view what);
Diagnostic dns_failure(std::string_view what);

}  // namespace k8s_auth
