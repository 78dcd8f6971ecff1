#include "k8s_auth/os/handle.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "k8s_auth/os/console.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {

std::string Outcome::reason() const { return to_lower(std::generic_category().message(code_)); }

bool Outcome::is(std::errc kind) const { return code_ == static_cast<int>(kind); }

Outcome last_failure() { return Outcome{errno}; }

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

std::optional<std::size_t> take_waiting(const Handle& source, std::span<char> room) {
  const ssize_t count = read(source.get(), room.data(), room.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
    return std::nullopt;
  }
  return std::max<ssize_t>(count, 0);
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

void require_handles(std::size_t count) {
  std::vector<Descriptor> held;
  held.reserve(count);
  while (held.size() < count) {
    if (!held.emplace_back(fcntl(kStderr, F_DUPFD_CLOEXEC, 0))) {
      throw_if_shortage(errno);
    }
  }
}

}  // namespace k8s_auth
