#pragma once

#include <string_view>

#include "k8s_auth/util/limits.h"

// What can be told of a manifest that is not valid YAML, from its text alone.
namespace k8s_auth::doctor {

bool may_hold_cluster_secret(std::string_view text);

// Whether only its {{ }} expressions keep it from being valid. `tally` is the file's.
bool is_text_template(std::string_view text, InputTally& tally);

}  // namespace k8s_auth::doctor
