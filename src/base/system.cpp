#include "k8s_auth/base/system.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>

#include "k8s_auth/base/files.h"

namespace k8s_auth {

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

unsigned user_id() { return geteuid(); }

// OpenSSL's generator would start its providers, which costs more than a whole cache hit.
std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) {
    fail({.message = "the kernel gives no random numbers: " + system_reason(errno)});
  }
  return bytes;
}

}  // namespace k8s_auth
