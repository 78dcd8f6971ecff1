#include "oauth/redirect_listener.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::oauth {
namespace {

constexpr std::size_t kMostVisitors = 16;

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

void answer_visit(const Handle& socket, std::string_view status, std::string_view text) {
  const std::string reply = fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Cache-Control: no-store\r\nConnection: close\r\n\r\n{}",
      status, text.size(), text);
  send_all(socket, reply);
}

}  // namespace

RedirectListener::RedirectListener(const Browser& browser)
    : last_page_(browser.last_page), port_(browser.port) {
  Outcome listening = listen_on_loopback(port_, listeners_);
  for (const std::uint16_t spare : browser.spare_ports) {
    if (!listening) {
      port_ = spare;
      listening = listen_on_loopback(port_, listeners_);
    }
  }
  if (!listening) {
    fail({.code = Exit::kNetwork,
          .message = fmt::format("cannot listen on localhost:{}: {}", port_, listening.reason()),
          .help = fmt::format("end the program that holds the port, or choose another in {}",
                              browser.port_flag)});
  }
}

std::optional<Fields> RedirectListener::serve(Visitor& visitor) const {
  read_waiting(visitor.socket, visitor.received);
  if (visitor.received.size() > kSizeLimit) {
    visitor.socket = Handle{};
  }
  auto fields = fields_of_visit(visitor.received);
  if (!fields) {
    return std::nullopt;
  }
  const Handle socket = std::move(visitor.socket);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(*fields, name, &Fields::value_type::first) > 0;
  };
  if (!has("code") && !has("error")) {
    answer_visit(socket, "404 Not Found", "Not found.\n");
    return std::nullopt;
  }
  const bool leads_on = has("code") && !last_page_.empty();
  answer_visit(socket, leads_on ? "303 See Other\r\nLocation: " + last_page_ : "200 OK",
               "You can close this page. The terminal shows the result.\n");
  return fields;
}

std::optional<Fields> RedirectListener::wait(const Deadline& deadline) {
  while (!deadline.passed()) {
    std::vector<const Handle*> watched;
    watched.reserve(listeners_.size() + visitors_.size());
    for (const Handle& listener : listeners_) {
      watched.push_back(&listener);
    }
    for (const Visitor& visitor : visitors_) {
      watched.push_back(&visitor.socket);
    }
    wait_for_sockets(watched, deadline.remaining());

    for (Visitor& visitor : visitors_) {
      if (auto fields = serve(visitor)) {
        return fields;
      }
    }
    std::erase_if(visitors_, [](const Visitor& visitor) { return !visitor.socket; });
    for (const Handle& listener : listeners_) {
      if (Handle socket = accept_connection(listener)) {
        visitors_.push_back({.socket = std::move(socket)});
      }
      if (visitors_.size() > kMostVisitors) {
        visitors_.erase(visitors_.begin());
      }
    }
  }
  return std::nullopt;
}

}  // namespace k8s_auth::oauth
