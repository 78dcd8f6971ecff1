#include "k8s_auth/os/network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <future>
#include <thread>

#include "k8s_auth/os/resources.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

std::optional<std::vector<std::string>> ask_resolver(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  errno = 0;
  const int outcome = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  if (outcome != 0) {
    throw_if_shortage(outcome == EAI_MEMORY ? ENOMEM : errno);
  }
  if (outcome == EAI_AGAIN) {
    return std::nullopt;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{first, freeaddrinfo};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  return addresses;
}

// `address` receives the port that was taken.
template <typename Address>
bool add_listener(int family, Address& address, std::vector<Descriptor>& listeners) {
  Descriptor listener{open_socket(family, SOCK_STREAM, 0)};
  auto* generic = static_cast<sockaddr*>(static_cast<void*>(&address));
  socklen_t size = sizeof address;
  const int on = 1;
  if (!listener || fcntl(listener.get(), F_SETFL, O_NONBLOCK) != 0 ||
      setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &size) != 0) {
    return false;
  }
  listeners.push_back(std::move(listener));
  return true;
}

}  // namespace

std::string address_bytes(std::string_view text) {
  const std::string bare{trim(text, "[]")};
  const bool is_ipv6 = contains(bare, ":");
  std::string bytes(is_ipv6 ? 16 : 4, '\0');
  return inet_pton(is_ipv6 ? AF_INET6 : AF_INET, bare.c_str(), bytes.data()) == 1 ? bytes : "";
}

std::optional<std::vector<std::string>> look_up(const std::string& host, Milliseconds limit) {
  limit_name_services();
  // `getaddrinfo` takes no deadline, so it runs on a thread that can be left behind.
  std::packaged_task task{[host] { return ask_resolver(host); }};
  auto answer = task.get_future();
  std::thread{std::move(task)}.detach();
  return answer.wait_for(limit) == std::future_status::ready ? answer.get() : std::nullopt;
}

std::vector<Descriptor> listen_on_loopback(std::uint16_t& port) {
  std::vector<Descriptor> listeners;
  sockaddr_in ipv4{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (add_listener(AF_INET, ipv4, listeners)) {
    port = ntohs(ipv4.sin_port);
    sockaddr_in6 ipv6{
        .sin6_family = AF_INET6, .sin6_port = ipv4.sin_port, .sin6_addr = in6addr_loopback};
    add_listener(AF_INET6, ipv6, listeners);
  }
  return listeners;
}

}  // namespace k8s_auth
