#pragma once

#include <string>
#include <string_view>

namespace k8s_auth {

// A string, for PowerShell 5.1 and later.
std::string powershell_quote(std::string_view text);

// Our advice's POSIX commands, in PowerShell: words, pipes, `> FILE`, `NAME=value COMMAND`,
// "${NAME:?}" and "$(COMMAND)". Anything else, and any word that PowerShell or cmd.exe would not
// hand to the program as it is, gives a comment that holds the commands and names the shell for
// them.
std::string as_powershell(std::string_view commands);

}  // namespace k8s_auth
