#include "k8s_auth/os/resources.h"

#include <fcntl.h>

#include <cerrno>
#include <new>
#include <vector>

#include "k8s_auth/os/console.h"
#include "os/posix.h"

namespace k8s_auth {

void require_room(std::size_t descriptors, std::size_t bytes) {
  std::vector<Descriptor> held;
  held.reserve(descriptors);
  while (held.size() < descriptors) {
    if (!held.emplace_back(fcntl(kStderr, F_DUPFD_CLOEXEC, 0))) {
      throw_if_shortage(errno);
    }
  }
  void* volatile block = ::operator new(bytes);  // volatile, or the compiler drops both calls
  ::operator delete(block);
}

}  // namespace k8s_auth
