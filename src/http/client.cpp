#include "k8s_auth/http/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <thread>

#include "k8s_auth/base/log.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/http/connection.h"
#include "k8s_auth/http/lookup.h"

namespace k8s_auth {
namespace {

// Short enough to notice soon that an outage is over. It grows with a deadline of over 20 s.
constexpr Milliseconds kLongestPause{1000};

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
    // The other half is left for the last attempt, and for the rest of the login.
    const Deadline patience = deadline.within(deadline.remaining() / 2);
    const Milliseconds longest_pause = std::max(kLongestPause, patience.remaining() / 10);
    Milliseconds backoff = request.retry.first_pause;
    for (int attempt = 1;; ++attempt) {
      Milliseconds pause = with_jitter(backoff);
      backoff = std::min(backoff * 2, longest_pause);
      // Giving up now reports the real fault; waiting would report only a timeout.
      const auto is_last = [&] {
        return attempt == request.retry.attempts || patience.passed() ||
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
        if (is_last() || (request.retry.may_be_absent && attempt == 1 && !error.connected())) {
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

}  // namespace

Transport make_transport(Route route) {
  return [client = std::make_shared<Client>(std::move(route))](const Request& request,
                                                               const Deadline& deadline) {
    return client->send(request, deadline);
  };
}

std::vector<std::string> resolve_host(const std::string& host, const Deadline& deadline) {
  start_network();
  auto addresses = look_up(host, deadline.remaining());
  if (!addresses && deadline.remaining() < Milliseconds{20}) {
    deadline.expire("resolving the name " + host);
  }
  if (!addresses || addresses->empty()) {
    fail(addresses ? unknown_host(host) : dns_failure(host));
  }
  return *std::move(addresses);
}

}  // namespace k8s_auth
