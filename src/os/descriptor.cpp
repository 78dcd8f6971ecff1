#include "k8s_auth/os/descriptor.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "k8s_auth/util/limits.h"

namespace k8s_auth {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    const int reason = errno;  // callers report the failure that made them give up
    close(number_);
    errno = reason;
  }
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd watch{.fd = descriptor, .events = POLLOUT};
      poll(&watch, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void read_waiting(Descriptor& source, std::string& bytes) {
  std::array<char, 16384> chunk{};
  const std::size_t before = bytes.size();
  while (source && bytes.size() <= kSizeLimit) {
    const ssize_t count = read(source.get(), chunk.data(), chunk.size());
    if (count > 0) {
      bytes.append(chunk.data(), static_cast<std::size_t>(count));
    } else if (bytes.size() > before || (count < 0 && (errno == EAGAIN || errno == EINTR))) {
      return;  // a peer that has finished sending may still wait for its answer
    } else {
      source = Descriptor{};
    }
  }
}

bool is_terminal(int descriptor) { return isatty(descriptor) != 0; }

std::size_t terminal_width(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace k8s_auth
