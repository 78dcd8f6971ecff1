#pragma once

#include <optional>
#include <string>

#include "k8s_auth/settings/reader.h"

namespace k8s_auth {

// The setting as messages name it: the variable or flag that supplied it, or else its first.
std::string setting_label(const Setting& setting, const Value& value);

std::optional<bool> parse_switch(std::string_view text);

// Why `value` cannot be used (22), if it cannot.
std::optional<Diagnostic> find_fault(const Setting& setting, const Value& value,
                                     const FileAccess& files);

// The 21 for a value that is absent or was emptied. It names near misses of its variable.
Diagnostic describe_missing(const Setting& setting, const Value& value,
                            const std::vector<Layer>& layers);

}  // namespace k8s_auth
