#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/descriptor.h"

// What the operating system knows of this process and this machine.
namespace k8s_auth {

std::vector<std::string_view> process_environment();  // NAME=value
std::string host_name();
unsigned user_id();
std::string random_bytes(std::size_t count);  // at most 256

// Process-wide rules: no core dump, no death by SIGPIPE, and descriptors 0 to 2 never reused.
void harden_process();

// The rest is the system's own: see platform.h.

// Different after each start of the machine.
std::string boot_id();

// A path at which this program's own file can be read.
std::string running_binary();

// Call before looking up a host or a user. The static binary then loads none of the host's modules.
void limit_name_services();

// Where the file of trusted roots may be. The first that exists counts.
std::vector<const char*> system_root_bundles();

// The programs that show a link in the user's browser, best first.
std::vector<std::string> system_link_openers();

}  // namespace k8s_auth
