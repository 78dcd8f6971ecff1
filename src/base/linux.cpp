// Every call that only Linux or glibc has. cmake/CheckLayers.cmake keeps them out of other files.
#include <fcntl.h>
#include <nss.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <ctime>
#include <mutex>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/system.h"

namespace k8s_auth {

Seconds time_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return Seconds{time.tv_sec};
}

std::string boot_id() { return read_if_present("/proc/sys/kernel/random/boot_id").value_or(""); }

std::string running_binary() {
  constexpr const char* kSelf = "/proc/self/exe";
  // Without /proc, the path that we were started by.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the string over as a number
  return path_exists(kSelf) ? kSelf : reinterpret_cast<const char*>(getauxval(AT_EXECFN));
}

void limit_name_services() {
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

void harden_process() {
  // The limit alone does not stop a core that is piped to a collector.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
#ifdef K8S_AUTH_STATIC
  prctl(PR_SET_DUMPABLE, 0);  // sanitizers and debuggers need the other builds traceable
#endif
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  static_cast<void>(signal(SIGXFSZ, SIG_IGN));

  // Were stdout closed, the next file opened would get its number, and the token with it.
  std::array<pollfd, 3> standard{{{kStdin}, {kStdout}, {kStderr}}};
  poll(standard.data(), standard.size(), 0);
  for (const pollfd& stream : standard) {
    if ((stream.revents & POLLNVAL) != 0) {
      static_cast<void>(open("/", O_PATH));
    }
  }
}

}  // namespace k8s_auth
