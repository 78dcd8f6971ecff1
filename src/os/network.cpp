#include "k8s_auth/os/network.h"

#include <curl/curl.h>

#include <array>
#include <cerrno>
#include <future>
#include <thread>

#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

std::optional<std::vector<std::string>> ask_resolver(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  errno = 0;
  const int outcome = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  if (outcome == EAI_MEMORY) {
    throw std::bad_alloc{};
  }
  outcome_of(outcome == 0).throw_if_shortage();
  if (outcome == EAI_AGAIN) {
    return std::nullopt;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{first, freeaddrinfo};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, static_cast<socklen_t>(entry->ai_addrlen), text.data(), NI_MAXHOST,
                nullptr, 0, NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  return addresses;
}

// `address` receives the port that was taken.
template <typename Address>
Outcome add_listener(int family, Address& address, std::vector<Handle>& listeners) {
  Handle listener = adopt_socket(open_socket(family, SOCK_STREAM, 0));
  const auto socket = native_socket(listener);
  auto* generic = static_cast<sockaddr*>(static_cast<void*>(&address));
  socklen_t size = sizeof address;
  if (!listener || !prepare_listener(listener) || bind(socket, generic, size) != 0 ||
      listen(socket, SOMAXCONN) != 0 || getsockname(socket, generic, &size) != 0) {
    return last_failure();
  }
  listeners.push_back(std::move(listener));
  return Outcome{};
}

curl_socket_t make_socket(void* opened, curlsocktype /*purpose*/, curl_sockaddr* address) {
  const curl_socket_t made = open_socket(address->family, address->socktype, address->protocol);
  if (made == CURL_SOCKET_BAD) {
    *static_cast<Outcome*>(opened) = last_failure();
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
  start_name_services();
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
  start_name_services();
  sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(port)};
  ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const Outcome listening = add_listener(AF_INET, ipv4, listeners);
  if (listening) {
    port = ntohs(ipv4.sin_port);
    sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_port = ipv4.sin_port};
    ipv6.sin6_addr = in6addr_loopback;
    add_listener(AF_INET6, ipv6, listeners);
  }
  return listening;
}

}  // namespace k8s_auth
