// The twin of linux.cpp for macOS.
#include <fcntl.h>
#include <mach-o/dyld.h>
#include <openssl/x509.h>
#include <spawn.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/os/private_folder.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/resources.h"
#include "k8s_auth/os/secrets.h"
#include "k8s_auth/os/system.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

int closed_on_exec(int descriptor) {
  if (descriptor >= 0) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  return descriptor;
}

}  // namespace

// Here, unlike on Linux, the monotonic clocks go on while the machine sleeps.
Seconds time_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return Seconds{time.tv_sec};
}

std::string boot_id() {
  std::array<char, 64> uuid{};
  std::size_t size = uuid.size() - 1;
  sysctlbyname("kern.bootsessionuuid", uuid.data(), &size, nullptr, 0);
  return uuid.data();
}

std::string product_name() { return ""; }

bool is_suspended(std::int64_t process) {
  std::array<int, 4> name{CTL_KERN, KERN_PROC, KERN_PROC_PID, static_cast<int>(process)};
  kinfo_proc info{};
  std::size_t size = sizeof info;
  return sysctl(name.data(), 4, &info, &size, nullptr, 0) == 0 && info.kp_proc.p_stat == SSTOP;
}

std::string running_binary() {
  std::uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::vector<char> path(size + 1);
  _NSGetExecutablePath(path.data(), &size);
  return path.data();
}

// Homebrew makes OpenSSL's bundle from the system's keychains, so it has a company's own roots.
// The file that Apple ships does not.
std::vector<const char*> system_root_bundles() {
  return {X509_get_default_cert_file(), "/etc/ssl/cert.pem"};
}

std::vector<std::string> link_openers() { return {"/usr/bin/open"}; }

// `security` takes a password only as an argument, but with -i it reads its arguments from stdin.
ProgramResult keyring_store(const std::string& name, const std::string& secret,
                            const RunKeyring& run) {
  return run(
      {.name = "security",
       .arguments = {"/usr/bin/security", "-i"},
       .input = "add-generic-password -s argocd-k8s-auth -a " + name + " -w " + secret + "\n"});
}

ProgramResult keyring_lookup(const std::string& name, const RunKeyring& run) {
  return run({.name = "security",
              .arguments = {"/usr/bin/security", "find-generic-password", "-s", "argocd-k8s-auth",
                            "-a", name, "-w"}});
}

ProgramResult keyring_removal(const std::string& name, const RunKeyring& run) {
  return run({.name = "security",
              .arguments = {"/usr/bin/security", "delete-generic-password", "-s", "argocd-k8s-auth",
                            "-a", name}});
}

void start_name_services() {}

Descriptor open_place(const std::string& path, bool follows_link) {
  const bool follows = follows_link || path == "/tmp";  // the system's own link to /private/tmp
  return Descriptor{
      open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (follows ? 0 : O_SYMLINK))};
}

std::timespec modification_time(const struct stat& status) { return status.st_mtimespec; }

// `poll` works on no device here, and misses the end of a named pipe.
bool wait_for_input(const std::vector<int>& descriptors, Milliseconds limit) {
  const int highest = descriptors.empty() ? -1 : std::ranges::max(descriptors);
  std::vector<fd_set> watches(highest / FD_SETSIZE + 1);
  for (const int one : descriptors) {
    if (one >= 0) {
      FD_SET(one % FD_SETSIZE, &watches[one / FD_SETSIZE]);
    }
  }
  const auto milliseconds = static_cast<int>(std::min<std::int64_t>(limit.count(), INT_MAX));
  timeval wait{milliseconds / 1000, milliseconds % 1000 * 1000};
  return select(highest + 1, watches.data(), nullptr, nullptr, &wait) != 0;
}

bool open_pipe(std::array<int, 2>& ends) {
  if (pipe(ends.data()) != 0) {
    return false;
  }
  std::ranges::for_each(ends, closed_on_exec);
  return true;
}

int open_socket(int family, int type, int protocol) {
  return closed_on_exec(socket(family, type, protocol));
}

Descriptor accept_connection(const Descriptor& listener) {
  Descriptor connection{closed_on_exec(accept(listener.get(), nullptr, nullptr))};
  if (connection) {
    fcntl(connection.get(), F_SETFL, O_NONBLOCK);
  }
  return connection;
}

// Another thread may start a helper between a descriptor's creation and `closed_on_exec`.
int isolating_spawn_flags() { return POSIX_SPAWN_CLOEXEC_DEFAULT; }

// A thread's stack is 512 KiB already.
void make_threads_small() {}

void harden_for_this_system() {
  for (const int stream : {kStdin, kStdout, kStderr}) {
    if (fcntl(stream, F_GETFD) < 0) {
      static_cast<void>(open("/", O_RDONLY));
    }
  }
}

}  // namespace k8s_auth
