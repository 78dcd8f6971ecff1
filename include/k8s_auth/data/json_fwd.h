#pragma once

#include <nlohmann/json_fwd.hpp>

namespace k8s_auth {

// Keeps the order of members, which Go's "last one wins" and rewritten files depend on.
using Json = nlohmann::ordered_json;

}  // namespace k8s_auth
