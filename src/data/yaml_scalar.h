#pragma once

#include <optional>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"

namespace k8s_auth {

// An unquoted YAML scalar as kubectl types it (YAML 1.1): null, a boolean, a number or a string.
Json type_plain_scalar(std::string_view text);

// A scalar with this tag, as kubectl types it. Nothing when the text does not suit the tag.
std::optional<Json> type_tagged_scalar(std::string_view tag, std::string_view text);

}  // namespace k8s_auth
