#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/util/time.h"

// What the operating system knows of this process and this machine.
namespace k8s_auth {

// In UTF-8, from what `main` is given.
std::vector<std::string> process_arguments(int count, char** arguments);
std::vector<std::string_view> process_environment();  // NAME=value

// Windows takes a variable's name in any case, so there we spell each in capitals.
std::string variable_name(std::string_view name);

// Advice is written for a POSIX shell. This gives it for the shell of this system's users.
std::string for_users_shell(std::string_view commands);

std::string host_name();
std::string user_id();
std::string random_bytes(std::size_t count);  // at most 256
void forget_variable(const char* name);

// The moment at which this machine's time zone shows what UTC shows at `as_if_utc`.
TimePoint from_local_time(TimePoint as_if_utc);

// Process-wide rules: no core dump, no death by a closed pipe, and no file in the place of a
// standard stream that came closed.
void harden_process();

// Different after each start of the machine.
std::string boot_id();

// The model of this machine, as its firmware names it. Empty when unknown.
std::string product_name();

// A path at which this program's own file can be read.
std::string running_binary();

// Call before looking up a host or a user. On Linux, the static binary then loads none of the
// host's modules.
void start_name_services();

// Where the file of trusted roots may be. The first that exists counts.
std::vector<const char*> system_root_bundles();
std::vector<std::string_view> system_root_folders();  // all of these count

// Windows keeps its roots in a store, and fetches some only when a server needs them. If the store
// trusts a server that sent this chain, these are its issuers, with the root last. All are in DER.
std::vector<std::string> issuers_in_system_store(const std::vector<std::string>& chain);
extern const std::string_view kSystemStore;  // for messages; empty where there is none

}  // namespace k8s_auth
