#include "k8s_auth/http/lookup.h"

#include <fmt/core.h>
#include <netdb.h>

#include <array>
#include <future>
#include <thread>

#include "k8s_auth/crypto/openssl.h"

namespace k8s_auth {
namespace {

std::optional<std::vector<std::string>> ask_resolver(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) == EAI_AGAIN) {
    return std::nullopt;
  }
  const Owned<addrinfo, freeaddrinfo> owned{first};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  return addresses;
}

}  // namespace

std::optional<std::vector<std::string>> look_up(const std::string& host, Milliseconds limit) {
  // `getaddrinfo` takes no deadline, so it runs on a thread that can be left behind.
  std::packaged_task task{[host] { return ask_resolver(host); }};
  auto answer = task.get_future();
  std::thread{std::move(task)}.detach();
  return answer.wait_for(limit) == std::future_status::ready ? answer.get() : std::nullopt;
}

Diagnostic unknown_host(std::string_view what) {
  return {.code = Exit::kNetwork,
          .message = fmt::format("cannot resolve the name of {}", what),
          .help = "check its spelling and the DNS settings; behind a proxy, set HTTPS_PROXY"};
}

Diagnostic dns_failure(std::string_view what) {
  return {.code = Exit::kNetwork,
          .message = fmt::format(
              "cannot resolve the name of {}: the DNS server failed (SERVFAIL) or did not answer",
              what),
          .help =
              "check the DNS server, and that the network policy allows port 53; behind a "
              "proxy, set HTTPS_PROXY"};
}

}  // namespace k8s_auth
