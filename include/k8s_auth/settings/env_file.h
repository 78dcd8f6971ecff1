#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/settings/settings.h"

namespace k8s_auth {

// Reads `K=V` lines with `export`, quotes and comments, `key: value` lines, flat or KV v2 JSON, and
// Vault Agent's `data: map[…]`. Nothing is expanded. Throws 22, with a line and no text.
std::vector<Assignment> parse_env_file(std::string_view text, const std::string& path);

}  // namespace k8s_auth
