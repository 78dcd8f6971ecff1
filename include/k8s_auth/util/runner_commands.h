#pragma once

#include <string>
#include <string_view>

// CI runners obey commands that they find in a program's output: `::error::` at the start of a
// line, and `##[error]` or `##vso[…]` anywhere. These turn such text into escapes.
namespace k8s_auth {

// For lines that a person reads.
std::string without_runner_commands(std::string_view text);

// For JSON, and the double quotes of YAML and HCL. Control characters are escaped too, and the
// values stay the same.
std::string escape_runner_commands_in_strings(std::string_view text);

}  // namespace k8s_auth
