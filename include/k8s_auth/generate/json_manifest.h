#pragma once

#include <string>

#include "k8s_auth/base/json_fwd.h"

namespace k8s_auth::generate {

// Indented JSON that means the same to a YAML parser, which is what kubectl reads it with.
std::string to_json_manifest(const Json& manifest);

}  // namespace k8s_auth::generate
