#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/util/time.h"

// What the operating system knows of this process and this machine.
namespace k8s_auth {

std::vector<std::string_view> process_environment();  // NAME=value
std::string host_name();
std::string user_id();
std::string random_bytes(std::size_t count);  // at most 256
void forget_variable(const char* name);

// The moment at which this machine's time zone shows what UTC shows at `as_if_utc`.
TimePoint from_local_time(TimePoint as_if_utc);

// Process-wide rules: no core dump, no death by a closed pipe, and no file in the place of a
// standard stream that came closed.
void harden_process();

// The rest is the system's own.

// Different after each start of the machine.
std::string boot_id();

// The model of this machine, as its firmware names it. Empty when unknown.
std::string product_name();

// A path at which this program's own file can be read.
std::string running_binary();

// Call before looking up a host or a user. The static binary then loads none of the host's modules.
void limit_name_services();

// Where the file of trusted roots may be. The first that exists counts.
std::vector<const char*> system_root_bundles();
std::vector<std::string_view> system_root_folders();  // all of these count

// The programs that show a link in the user's browser, best first.
std::vector<std::string> system_link_openers();

}  // namespace k8s_auth
