#include "k8s_auth/os/network.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <future>
#include <thread>

#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "os/posix/native.h"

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
Outcome add_listener(int family, Address& address, std::vector<Descriptor>& listeners) {
  Descriptor listener{open_socket(family, SOCK_STREAM, 0)};
  auto* generic = static_cast<sockaddr*>(static_cast<void*>(&address));
  socklen_t size = sizeof address;
  const int on = 1;
  if (!listener || fcntl(listener.get(), F_SETFL, O_NONBLOCK) != 0 ||
      setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &size) != 0) {
    return Outcome{errno};
  }
  listeners.push_back(std::move(listener));
  return Outcome{};
}

curl_socket_t make_socket(void* opened, curlsocktype /*purpose*/, curl_sockaddr* address) {
  const int made = open_socket(address->family, address->socktype, address->protocol);
  if (made < 0) {
    *static_cast<Outcome*>(opened) = Outcome{errno};
  }
  return made;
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

void open_sockets_for(void* transfer, Outcome& opened) {
  curl_easy_setopt(transfer, CURLOPT_OPENSOCKETFUNCTION, make_socket);
  curl_easy_setopt(transfer, CURLOPT_OPENSOCKETDATA, &opened);
}

Outcome listen_on_loopback(std::uint16_t& port, std::vector<Handle>& listeners) {
  sockaddr_in ipv4{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const Outcome listening = add_listener(AF_INET, ipv4, listeners);
  if (listening) {
    port = ntohs(ipv4.sin_port);
    sockaddr_in6 ipv6{
        .sin6_family = AF_INET6, .sin6_port = ipv4.sin_port, .sin6_addr = in6addr_loopback};
    add_listener(AF_INET6, ipv6, listeners);
  }
  return listening;
}

void wait_for_sockets(const std::vector<const Handle*>& sockets, Milliseconds limit) {
  std::vector<int> descriptors(sockets.size());
  std::ranges::transform(sockets, descriptors.begin(), &Handle::get);
  wait_for_input(descriptors, limit);
}

void send_all(const Handle& socket, std::string_view bytes) { write_all(socket.get(), bytes); }

}  // namespace k8s_auth
