#include <algorithm>
#include <mutex>

#include "k8s_auth/os/network.h"
#include "k8s_auth/os/system.h"
#include "os/primitives.h"

namespace k8s_auth {

std::optional<std::size_t> take_waiting(const Handle& source, std::span<char> room) {
  if (is_socket(source)) {
    const int count = recv(native_socket(source), room.data(), static_cast<int>(room.size()), 0);
    if (count < 0 && WSAGetLastError() == WSAEWOULDBLOCK) {
      return std::nullopt;
    }
    return std::max(count, 0);
  }
  DWORD waiting = 0;
  if (PeekNamedPipe(source.get(), nullptr, 0, nullptr, &waiting, nullptr) == 0) {
    return 0;
  }
  if (waiting == 0) {
    return std::nullopt;
  }
  return read_some(source.get(), room, nullptr).value_or(0);
}

void start_name_services() {
  static std::once_flag started;
  std::call_once(started, [] {
    WSADATA offered{};
    WSAStartup(MAKEWORD(2, 2), &offered);
  });
}

SOCKET open_socket(int family, int type, int protocol) {
  return WSASocketW(family, type, protocol, nullptr, 0,
                    WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

// Here SO_REUSEADDR would let another program take the port, and with it a sign-in's code.
bool prepare_listener(const Handle& socket) {
  u_long on = 1;
  return ioctlsocket(native_socket(socket), static_cast<long>(FIONBIO), &on) == 0 &&
         setsockopt(native_socket(socket), SOL_SOCKET, SO_EXCLUSIVEADDRUSE,
                    static_cast<const char*>(static_cast<void*>(&on)), sizeof on) == 0;
}

void wait_for_sockets(const std::vector<const Handle*>& sockets, Milliseconds limit) {
  std::vector<WSAPOLLFD> watches(sockets.size());
  std::ranges::transform(sockets, watches.begin(), [](const Handle* socket) {
    return WSAPOLLFD{*socket ? native_socket(*socket) : INVALID_SOCKET, POLLRDNORM};
  });
  WSAPoll(watches.data(), static_cast<ULONG>(watches.size()),
          static_cast<int>(std::min<std::int64_t>(limit.count(), INT_MAX)));
}

// It takes after its listener, and so does not block.
Handle accept_connection(const Handle& listener) {
  return adopt_socket(accept(native_socket(listener), nullptr, nullptr));
}

// Winsock takes all that it is given, or nothing.
void send_all(const Handle& socket, std::string_view bytes) {
  send(native_socket(socket), bytes.data(), static_cast<int>(bytes.size()), 0);
}

}  // namespace k8s_auth
