#include "k8s_auth/http/client.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <future>
#include <list>
#include <thread>

#include "k8s_auth/base/log.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/http/connection.h"

namespace k8s_auth {
namespace {

Url checked_url(const Request& request) {
  const auto url = parse_url(request.url);
  if (!url || (url->scheme != "https" && !(url->scheme == "http" && request.allow_plain_http))) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("{} is not an https URL", printable_url(request.url)),
          .help =
              "credentials travel only over HTTPS; correct the setting that names this address"});
  }
  return *url;
}

// Between half and one and a half times `pause`, so that a fleet does not retry in step.
Milliseconds with_jitter(Milliseconds pause) {
  return pause / 2 + pause * static_cast<unsigned char>(random_bytes(1)[0]) / 255;
}

class Client {
 public:
  explicit Client(Route route) : route_(std::move(route)) {}

  Response send(const Request& request, const Deadline& deadline) {
    const Url url = checked_url(request);
    if (deadline.passed()) {
      deadline.expire("before it was the turn of " + url.host_and_port());
    }
    Milliseconds backoff = request.retry.first_pause;
    for (int attempt = 1;; ++attempt) {
      Milliseconds pause = with_jitter(backoff);
      backoff = std::min<Milliseconds>(backoff * 2, Seconds{25});
      // Giving up now reports the real fault; waiting would report only a timeout.
      const auto is_last = [&] {
        return attempt >= request.retry.attempts ||
               pause + Milliseconds{250} > deadline.remaining();
      };
      log::debug("{} {}", request.method, printable_url(request.url));
      try {
        Response response = connection_for(request.tls).send(request, url, deadline);
        log::debug("HTTP {}, {} bytes", response.status, response.body.size());
        pause = std::max(pause, response.retry_after().value_or(pause));
        if (response.ok() || !request.retry.transient(response) || is_last()) {
          return response;
        }
      } catch (const TransientError& error) {
        if (is_last()) {
          throw;
        }
        log::debug("{}", error.what());
      }
      log::debug("trying again in {}", format_duration(pause));
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  // libcurl cannot see our trust settings, so it must not share a connection between two of them.
  Connection& connection_for(const TlsOptions& tls) {
    for (Connection& connection : connections_) {
      if (connection.serves(tls)) {
        return connection;
      }
    }
    return connections_.emplace_back(route_, tls);
  }

  Route route_;
  std::list<Connection> connections_;
};

std::vector<std::string> look_up(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) {
    return {};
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

Transport make_transport(Route route) {
  return [client = std::make_shared<Client>(std::move(route))](const Request& request,
                                                               const Deadline& deadline) {
    return client->send(request, deadline);
  };
}

std::vector<std::string> resolve_host(const std::string& host, const Deadline& deadline) {
  start_network();
  // `getaddrinfo` takes no deadline, so it runs on a thread that can be left behind.
  std::packaged_task task{[host] { return look_up(host); }};
  auto answer = task.get_future();
  std::thread{std::move(task)}.detach();
  if (answer.wait_for(deadline.remaining()) != std::future_status::ready) {
    deadline.expire("resolving the name " + host);
  }
  std::vector<std::string> addresses = answer.get();
  if (addresses.empty()) {
    fail({.code = Exit::kNetwork,
          .message = "cannot resolve the name of " + host,
          .help = "check its spelling and the DNS settings; behind a proxy, set HTTPS_PROXY"});
  }
  return addresses;
}

}  // namespace k8s_auth
