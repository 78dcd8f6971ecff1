// Every call that only Linux or glibc has. cmake/CheckLayers.cmake keeps them out of other files.
// macos.cpp is its twin.
#include <fcntl.h>
#include <malloc.h>
#include <nss.h>
#include <poll.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>
#include <mutex>

#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/os/private_folder.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/resources.h"
#include "k8s_auth/os/secrets.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

#if defined(K8S_AUTH_STATIC) && defined(__x86_64__)
// Where the release binary starts. Relocating itself would take a fault on each of some 150 pages,
// so it first asks for them all at once. A kernel before 5.14 refuses, which does no harm. This
// comes before libc is set up, and so cannot be C++.
asm(R"(
  .pushsection .text
  .globl populate_and_start
populate_and_start:
  mov %rdx, %r8
  lea __init_array_start(%rip), %rdi
  and $-4096, %rdi
  lea _edata(%rip), %rsi
  sub %rdi, %rsi
  mov $23, %edx  # MADV_POPULATE_WRITE
  mov $28, %eax  # madvise
  syscall
  mov %r8, %rdx
  jmp _start
  .popsection
)");
#endif

namespace k8s_auth {

Seconds time_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return Seconds{time.tv_sec};
}

std::string boot_id() { return read_if_present("/proc/sys/kernel/random/boot_id").value_or(""); }

std::string product_name() {
  return std::string{trim(read_if_present("/sys/class/dmi/id/product_name").value_or(""))};
}

bool is_suspended(std::int64_t process) {
  const auto status = read_if_present("/proc/" + std::to_string(process) + "/status");
  return status && status->find("\nState:\tT") != std::string::npos;
}

std::string running_binary() {
  constexpr const char* kSelf = "/proc/self/exe";
  // Without /proc, the path that we were started by.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the string over as a number
  return path_exists(kSelf) ? kSelf : reinterpret_cast<const char*>(getauxval(AT_EXECFN));
}

std::vector<const char*> system_root_bundles() {
  return {
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Alpine
      "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat, Fedora
      "/etc/ssl/ca-bundle.pem",                             // SUSE
      "/etc/pki/tls/cacert.pem",                            // OpenELEC
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
      "/etc/ssl/cert.pem",                                  // Alpine
  };
}

std::vector<std::string> link_openers() {
  return {"xdg-open", "x-www-browser", "www-browser", "wslview"};
}

ProgramResult keyring_store(const std::string& name, const std::string& secret,
                            const RunKeyring& run) {
  return run({.name = "secret-tool",
              .arguments = {"secret-tool", "store", "--label=The key to argocd-k8s-auth's sign-ins",
                            "service", "argocd-k8s-auth", "account", name},
              .input = secret});
}

ProgramResult keyring_lookup(const std::string& name, const RunKeyring& run) {
  return run(
      {.name = "secret-tool",
       .arguments = {"secret-tool", "lookup", "service", "argocd-k8s-auth", "account", name}});
}

ProgramResult keyring_removal(const std::string& name, const RunKeyring& run) {
  return run(
      {.name = "secret-tool",
       .arguments = {"secret-tool", "clear", "service", "argocd-k8s-auth", "account", name}});
}

void start_name_services() {
#ifdef K8S_AUTH_STATIC
  static std::once_flag limited;
  std::call_once(limited, [] {
    // These two are built into glibc; any other in the host's nsswitch.conf would be loaded.
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
  });
#endif
}

Descriptor open_place(const std::string& path, bool follows_link) {
  return Descriptor{open(path.c_str(), O_PATH | O_CLOEXEC | (follows_link ? 0 : O_NOFOLLOW))};
}

std::timespec modification_time(const struct stat& status) { return status.st_mtim; }

bool wait_for_input(const std::vector<int>& descriptors, Milliseconds limit) {
  std::vector<pollfd> watches(descriptors.size());
  std::ranges::transform(descriptors, watches.begin(), [](int one) { return pollfd{one, POLLIN}; });
  const auto wait = static_cast<int>(std::min<std::int64_t>(limit.count(), INT_MAX));
  return poll(watches.data(), watches.size(), wait) != 0;
}

bool open_pipe(std::array<int, 2>& ends) { return pipe2(ends.data(), O_CLOEXEC) == 0; }

int open_socket(int family, int type, int protocol) {
  return socket(family, type | SOCK_CLOEXEC, protocol);
}

Descriptor accept_connection(const Descriptor& listener) {
  return Descriptor{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
}

int isolating_spawn_flags() { return 0; }

void make_threads_small() {
  pthread_attr_t attributes{};
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kMebibyte);
  pthread_setattr_default_np(&attributes);  // libcurl's resolver threads get it too
  pthread_attr_destroy(&attributes);
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    mallopt(M_ARENA_MAX, 1);
  }
}

void harden_for_this_system() {
#ifdef K8S_AUTH_STATIC
  // A limit alone does not stop a core that is piped to a collector.
  prctl(PR_SET_DUMPABLE, 0);  // sanitizers and debuggers need the other builds traceable
#endif
  std::array<pollfd, 3> standard{{{kStdin}, {kStdout}, {kStderr}}};
  poll(standard.data(), standard.size(), 0);
  for (const pollfd& stream : standard) {
    if ((stream.revents & POLLNVAL) != 0) {
      static_cast<void>(open("/", O_PATH));
    }
  }
}

}  // namespace k8s_auth
