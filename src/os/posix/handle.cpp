#include "k8s_auth/os/handle.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <vector>

#include "k8s_auth/os/console.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/os/resources.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {

std::string Outcome::reason() const { return to_lower(std::generic_category().message(code_)); }

bool Outcome::is(std::errc kind) const { return code_ == static_cast<int>(kind); }

Outcome last_failure() { return Outcome{errno}; }

void Outcome::throw_if_shortage() const {
  if (code_ == ENOMEM || code_ == ENOBUFS) {
    throw std::bad_alloc{};
  }
  if (code_ == EMFILE || code_ == ENFILE) {
    throw std::system_error{std::make_error_code(std::errc::too_many_files_open)};
  }
}

Handle::Handle(Native native) : value_(native) {}

Handle::Native Handle::get() const { return static_cast<int>(value_); }

Handle::~Handle() {
  if (*this) {
    const int reason = errno;  // callers report the failure that made them give up
    close(get());
    errno = reason;
  }
}

std::optional<std::size_t> read_some(Handle::Native file, std::span<char> room,
                                     const Deadline* deadline) {
  for (;;) {
    if (deadline != nullptr &&
        (deadline->passed() || !wait_for_input({file}, deadline->remaining()))) {
      errno = ETIMEDOUT;
      return std::nullopt;
    }
    if (const ssize_t count = read(file, room.data(), room.size()); count >= 0) {
      return count;
    }
    if (errno != EINTR && errno != EAGAIN) {
      return std::nullopt;
    }
  }
}

bool write_bytes(Handle::Native file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd watch{.fd = file, .events = POLLOUT};
      poll(&watch, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void read_waiting(Handle& source, std::string& bytes) {
  std::array<char, 16384> chunk{};
  const std::size_t before = bytes.size();
  while (source && bytes.size() <= kSizeLimit) {
    const ssize_t count = read(source.get(), chunk.data(), chunk.size());
    if (count > 0) {
      bytes.append(chunk.data(), static_cast<std::size_t>(count));
    } else if (bytes.size() > before || (count < 0 && (errno == EAGAIN || errno == EINTR))) {
      return;  // a peer that has finished sending may still wait for its answer
    } else {
      source = Handle{};
    }
  }
}

bool prepare_listener(const Handle& socket) {
  const int on = 1;
  return fcntl(socket.get(), F_SETFL, O_NONBLOCK) == 0 &&
         setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0;
}

void wait_for_sockets(const std::vector<const Handle*>& sockets, Milliseconds limit) {
  std::vector<int> descriptors(sockets.size());
  std::ranges::transform(sockets, descriptors.begin(), &Handle::get);
  wait_for_input(descriptors, limit);
}

void send_all(const Handle& socket, std::string_view bytes) { write_bytes(socket.get(), bytes); }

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
