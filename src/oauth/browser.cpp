#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::oauth {
namespace {

// Where a browser brings the result of an OAuth sign-in. It listens on loopback only.
class RedirectListener {
 public:
  // Takes the first of the browser's ports that is free. Throws 24 when none is.
  explicit RedirectListener(const Browser& browser);

  [[nodiscard]] std::uint16_t port() const { return port_; }

  // The query or posted form of the first request that has a `code` or an `error`. Nothing when
  // the deadline comes first.
  std::optional<Fields> wait(const Deadline& deadline);

 private:
  struct Visitor {
    Handle socket;
    std::string received;
  };

  std::optional<Fields> serve(Visitor& visitor) const;

  std::string last_page_;
  std::uint16_t port_ = 0;
  std::vector<Handle> listeners_;
  std::vector<Visitor>
      visitors_;  // several, as browsers open spare connections and leave them idle
};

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

// An opener can succeed and show nothing, as it does over SSH.
constexpr Seconds kLinkDelay{15};

// One request for a code, and the secrets that tie the code to it.
class CodeRequest {
 public:
  CodeRequest(const Browser& browser, std::string redirect_uri)
      : redirect_uri_(std::move(redirect_uri)), pkce_(browser.uses_pkce) {}

  [[nodiscard]] const std::string& state() const { return state_; }

  [[nodiscard]] std::string link(const std::string& page) const {
    Fields query{{"response_type", "code"}, {"redirect_uri", redirect_uri_}, {"state", state_}};
    query.insert(query.end(), pkce_.challenge.begin(), pkce_.challenge.end());
    return with_query(page, query);
  }

  [[nodiscard]] Fields grant(const Secret& code) const {
    Fields fields{{"grant_type", "authorization_code"},
                  {"code", code.reveal()},
                  {"redirect_uri", redirect_uri_}};
    fields.insert(fields.end(), pkce_.verifier.begin(), pkce_.verifier.end());
    return fields;
  }

 private:
  std::string redirect_uri_;
  std::string state_ = random_uuid();
  Pkce pkce_;
};

Fields await_browser(RedirectListener& listener, const Browser& browser, const std::string& url,
                     const Deadline& end) {
  if (open_page(browser, url)) {
    if (auto answer = listener.wait(end.within(kLinkDelay))) {
      return *answer;
    }
  }
  log::tell("To sign in, open this link in a browser on this machine: " + url);
  if (auto answer = listener.wait(end)) {
    return *answer;
  }
  fail_unfinished_sign_in(end);
}

[[noreturn]] void fail_other_sign_in(std::string_view field) {
  fail({.code = Exit::kRefused,
        .message =
            fmt::format("the browser's answer belongs to another sign-in: its {} differs", field),
        .help = "close older sign-in pages, and run the command again"});
}

}  // namespace

Pkce::Pkce(bool is_used) {
  if (is_used) {
    const Secret secret{to_base64url(random_bytes(32))};
    challenge = {{"code_challenge", to_base64url(sha256(secret.reveal()))},
                 {"code_challenge_method", "S256"}};
    verifier = {{"code_verifier", secret.reveal()}};
  }
}

// It gets our own environment: a cluster's could name a program through xdg-open's variables.
bool open_page(const Browser& browser, const std::string& url) {
  const std::vector<std::string_view> own = process_environment();
  const Program chosen{.name = browser.program,
                       .arguments = {browser.program, url},
                       .environment = {own.begin(), own.end()}};
  return !browser.only_shows_link &&
         ((!chosen.name.empty() && launch_program(chosen)) || open_link(url, chosen.environment));
}

Fields authorize_in_browser(const Browser& browser, const std::string& page,
                            const std::function<void(const Json&)>& refuse, Io& io) {
  RedirectListener listener{browser};
  const CodeRequest request{
      browser, browser.redirect_uri.empty()
                   ? fmt::format("http://{}:{}", browser.redirect_host, listener.port())
                   : browser.redirect_uri};
  const Deadline end{io.clock(), std::min(persons_time(io).length(), browser.patience)};
  Json answer = Json::object();
  for (const auto& [name, value] : await_browser(listener, browser, request.link(page), end)) {
    answer[name] = value;
  }
  io.deadline = io.deadline.renewed();
  const Secret code{text_at(answer, "code")};
  if (text_at(answer, "state") != request.state()) {
    fail_other_sign_in("state");
  }
  if (!browser.issuer.empty() && answer.contains("iss") &&
      text_at(answer, "iss") != browser.issuer) {
    fail_other_sign_in("issuer");
  }
  if (code.empty()) {
    refuse(answer);
  }
  return request.grant(code);
}

Fields authorize_by_keyboard(const Browser& browser, const std::string& page, Io& io) {
  const CodeRequest request{browser, browser.redirect_uri};
  log::tell("To sign in, open this link in a browser: " + request.link(page));
  const Secret typed = ask_person("The code that it shows: ", Echo::kOn, io);
  return request.grant(Secret{std::string{trim(typed.reveal())}});
}

}  // namespace k8s_auth::oauth
