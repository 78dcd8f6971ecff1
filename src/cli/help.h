#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/cli/command.h"

namespace k8s_auth::cli {

std::string overview_help(std::string_view program);
std::string command_help(std::string_view program, const Command& command);

}  // namespace k8s_auth::cli
