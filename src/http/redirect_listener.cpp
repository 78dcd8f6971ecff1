#include "k8s_auth/http/redirect_listener.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "k8s_auth/base/diagnostic.h"
#include "k8s_auth/base/limits.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kMostVisitors = 16;

// `address` receives the port that was taken.
template <typename Address>
Descriptor listen_at(int family, Address& address) {
  Descriptor listener{socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  auto* generic = static_cast<sockaddr*>(static_cast<void*>(&address));
  socklen_t size = sizeof address;
  const int on = 1;
  const bool listening =
      listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      bind(listener.get(), generic, size) == 0 && listen(listener.get(), SOMAXCONN) == 0 &&
      getsockname(listener.get(), generic, &size) == 0;
  return listening ? std::move(listener) : Descriptor{};
}

// Nothing until the whole request is there.
std::optional<Fields> fields_of_visit(std::string_view request) {
  const std::size_t head_size = request.find("\r\n\r\n");
  if (head_size == std::string_view::npos) {
    return std::nullopt;
  }
  const auto lines = split(request.substr(0, head_size), '\n');
  std::int64_t length = 0;
  for (const std::string_view line : lines) {
    if (to_lower(line).starts_with("content-length:")) {
      length = parse_integer(trim(line.substr(line.find(':') + 1))).value_or(0);
    }
  }
  const std::string_view body = request.substr(head_size + 4);
  if (std::ssize(body) < length) {
    return std::nullopt;
  }
  const auto words = split(lines.front(), ' ');
  if (words.size() != 3) {
    return Fields{};
  }
  return decode_form(words[0] == "POST" ? body : words[1].substr(words[1].find('?') + 1));
}

void answer_visit(const Descriptor& socket, std::string_view status, std::string_view text) {
  const std::string reply = fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Cache-Control: no-store\r\nConnection: close\r\n\r\n{}",
      status, text.size(), text);
  send(socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace

RedirectListener::RedirectListener(std::uint16_t port) {
  sockaddr_in ipv4{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  listeners_.push_back(listen_at(AF_INET, ipv4));
  if (!listeners_.front()) {
    const std::string reason = system_reason(errno);
    fail({.code = Exit::kNetwork,
          .message = fmt::format("cannot listen on localhost:{}: {}", port, reason),
          .help = "end the program that holds the port, or choose another in --redirect-url"});
  }
  port_ = ntohs(ipv4.sin_port);
  // A browser may take localhost to be ::1, where the host has it.
  sockaddr_in6 ipv6{
      .sin6_family = AF_INET6, .sin6_port = ipv4.sin_port, .sin6_addr = in6addr_loopback};
  if (Descriptor listener = listen_at(AF_INET6, ipv6)) {
    listeners_.push_back(std::move(listener));
  }
}

std::optional<Fields> RedirectListener::serve(Visitor& visitor) {
  std::array<char, 16384> buffer{};
  const ssize_t count = recv(visitor.socket.get(), buffer.data(), buffer.size(), 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
    return std::nullopt;
  }
  if (count <= 0 || visitor.received.size() > kSizeLimit) {
    visitor.socket = Descriptor{};
    return std::nullopt;
  }
  visitor.received.append(buffer.data(), static_cast<std::size_t>(count));
  auto fields = fields_of_visit(visitor.received);
  if (!fields) {
    return std::nullopt;
  }
  const Descriptor socket = std::move(visitor.socket);
  if (std::ranges::none_of(*fields, [](const auto& field) {
        return field.first == "code" || field.first == "error";
      })) {
    answer_visit(socket, "404 Not Found", "Not found.\n");
    return std::nullopt;
  }
  answer_visit(socket, "200 OK", "You can close this page. The terminal shows the result.\n");
  return fields;
}

std::optional<Fields> RedirectListener::wait(const Deadline& deadline) {
  while (!deadline.passed()) {
    std::vector<pollfd> watched;
    watched.reserve(listeners_.size() + visitors_.size());
    for (const Descriptor& listener : listeners_) {
      watched.push_back({.fd = listener.get(), .events = POLLIN});
    }
    for (const Visitor& visitor : visitors_) {
      watched.push_back({.fd = visitor.socket.get(), .events = POLLIN});
    }
    poll(watched.data(), watched.size(), static_cast<int>(deadline.remaining().count()));

    for (Visitor& visitor : visitors_) {
      if (auto fields = serve(visitor)) {
        return fields;
      }
    }
    std::erase_if(visitors_, [](const Visitor& visitor) { return !visitor.socket; });
    for (const Descriptor& listener : listeners_) {
      if (Descriptor socket{
              accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        visitors_.push_back({.socket = std::move(socket)});
      }
      if (visitors_.size() > kMostVisitors) {
        visitors_.erase(visitors_.begin());
      }
    }
  }
  return std::nullopt;
}

}  // namespace k8s_auth
