#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"

namespace k8s_auth {

// `text`, which is one YAML or JSON document, changed to hold the object `wanted`. Only the bytes
// of the values that differ are touched, and comments stay. The result has been read back: there is
// none if it would hold anything else. Throws 22 when `text` itself cannot be read.
std::optional<std::string> edit_yaml(std::string text, const Json& wanted, std::string_view what);

}  // namespace k8s_auth
