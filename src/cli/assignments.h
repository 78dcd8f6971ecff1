#pragma once

#include <string>
#include <string_view>

// Lines that set a variable, in the shell of the output format `env` or `powershell`.
namespace k8s_auth::cli {

bool is_assignment_format(std::string_view format);

std::string assignment_line(std::string_view format, std::string_view name, std::string_view value);

bool is_file_of_variables(std::string_view format, std::string_view text);

// The last assignment counts. Only one that we wrote is replaced: the user's own is overridden.
std::string with_variable(std::string text, std::string_view format, const std::string& name,
                          std::string_view value);

}  // namespace k8s_auth::cli
