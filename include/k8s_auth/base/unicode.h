#pragma once

#include <string>
#include <string_view>

namespace k8s_auth {

// A text file's bytes as UTF-8 with no byte-order mark. UTF-16, which PowerShell writes, is
// converted.
std::string decode_text(std::string bytes);

bool is_utf8(std::string_view text);

// Makes text safe for a terminal or a log line: control characters, direction overrides and bytes
// that are not UTF-8 become escapes.
std::string escape_controls(std::string_view text);

}  // namespace k8s_auth
