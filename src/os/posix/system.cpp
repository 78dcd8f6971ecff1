#include "k8s_auth/os/system.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/os/secrets.h"
#include "os/primitives.h"

// POSIX leaves this declaration to the program, though glibc has one too.
// NOLINTNEXTLINE(readability-redundant-declaration,*-avoid-non-const-global-variables)
extern "C" char** environ;

namespace k8s_auth {

std::vector<std::string> process_arguments(int count, char** arguments) {
  return {arguments, arguments + count};
}

std::string variable_name(std::string_view name) { return std::string{name}; }

std::string for_users_shell(std::string_view commands) { return std::string{commands}; }

std::vector<std::string_view> process_environment() {
  std::vector<std::string_view> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string user_id() { return std::to_string(geteuid()); }

// OpenSSL's generator would start its providers, which costs more than a whole cache hit.
std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) {
    fail({.message = "the kernel gives no random numbers: " + system_reason(errno)});
  }
  return bytes;
}

void forget_variable(const char* name) { unsetenv(name); }

TimePoint from_local_time(TimePoint as_if_utc) {
  const std::time_t seconds = to_epoch(as_if_utc);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  parts.tm_isdst = -1;
  return from_epoch(std::mktime(&parts));
}

std::vector<std::string_view> system_root_folders() {
  return {"/etc/ssl/certs", "/etc/pki/tls/certs"};
}

constexpr std::string_view kSystemStore;

std::vector<std::string> issuers_in_system_store(const std::vector<std::string>& /*chain*/) {
  return {};
}

std::optional<std::string> encrypt_for_account(std::string_view /*bytes*/) { return std::nullopt; }

std::optional<std::string> decrypt_for_account(std::string_view /*bytes*/) { return std::nullopt; }

void harden_process() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  static_cast<void>(signal(SIGXFSZ, SIG_IGN));
  harden_for_this_system();
}

}  // namespace k8s_auth
