#include "k8s_auth/os/resources.h"

#include <fcntl.h>

#include <cerrno>
#include <new>
#include <system_error>
#include <vector>

#include "k8s_auth/os/descriptor.h"

namespace k8s_auth {

void throw_if_shortage(int error_number) {
  if (error_number == ENOMEM || error_number == ENOBUFS) {
    throw std::bad_alloc{};
  }
  if (error_number == EMFILE || error_number == ENFILE) {
    throw std::system_error{std::make_error_code(std::errc::too_many_files_open)};
  }
}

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
