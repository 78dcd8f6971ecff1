#include "k8s_auth/os/handle.h"

#include <array>
#include <new>

#include "k8s_auth/os/network.h"
#include "k8s_auth/os/resources.h"
#include "k8s_auth/util/limits.h"
#include "os/primitives.h"

namespace k8s_auth {

void Outcome::throw_if_shortage() const {
  if (is(std::errc::not_enough_memory) || is(std::errc::no_buffer_space)) {
    throw std::bad_alloc{};
  }
  if (is(std::errc::too_many_files_open) || is(std::errc::too_many_files_open_in_system)) {
    throw std::system_error{std::make_error_code(std::errc::too_many_files_open)};
  }
}

void require_room(std::size_t descriptors, std::size_t bytes) {
  require_handles(descriptors);
  void* volatile block = ::operator new(bytes);  // volatile, or the compiler drops both calls
  ::operator delete(block);
}

void read_waiting(Handle& source, std::string& bytes) {
  std::array<char, 16384> chunk{};
  const std::size_t before = bytes.size();
  while (source && bytes.size() <= kSizeLimit) {
    const auto count = take_waiting(source, chunk);
    if (count > 0U) {
      bytes.append(chunk.data(), count.value_or(0));
    } else if (!count || bytes.size() > before) {
      return;  // a peer that has finished sending may still wait for its answer
    } else {
      source = Handle{};
    }
  }
}

}  // namespace k8s_auth
