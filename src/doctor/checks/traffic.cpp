#include "doctor/checks/traffic.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "doctor/checks/checks.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Providers forgive five minutes, but a token's reported expiry has a margin of only one.
constexpr Seconds kTolerableSkew{60};
constexpr Seconds kLookupLimit{2};

Call call_for(const Request& request, const Route& route) {
  const Url url = parse_url(request.url).value_or(Url{});
  const std::string proxy = route.proxy_of(request);
  return {.server = {.scheme = url.scheme, .host = url.host, .port = url.port},
          .proxy = proxy.empty() ? "" : printable_url(proxy),
          .has_own_trust = !request.tls.roots_pem.empty() || !request.tls.pinned_sha1.empty(),
          .insecure = request.tls.insecure};
}

// The server stamped its reply at some moment while we waited, so that wait is not skew.
std::optional<Seconds> skew_of(const Response& response) {
  const auto stamped = parse_http_date(response.header("date"));
  if (!stamped) {
    return std::nullopt;
  }
  const TimePoint now = system_now();
  return std::clamp(*stamped, std::min(response.asked_at, now), now) - *stamped;
}

bool was_reached(const Call& call) {
  return call.failure != Exit::kNetwork && call.failure != Exit::kInvalid;
}

// The last call to each server, in the order of the first.
std::vector<Call> one_per_server(const Traffic& traffic) {
  std::vector<Call> calls;
  for (const Call& call : traffic.calls) {
    const auto same = std::ranges::find_if(calls, [&](const Call& earlier) {
      return earlier.server.host_and_port() == call.server.host_and_port();
    });
    if (same != calls.end()) {
      *same = call;
    } else if (!call.server.host.empty()) {
      calls.push_back(call);
    }
  }
  return calls;
}

// Behind a proxy, only the proxy's name is looked up here.
void add_lookup(const Call& call, const Deadline& deadline, Step& step) {
  const std::string host = parse_url(call.proxy).value_or(call.server).host;
  const bool is_address = host.starts_with('[') || trim(host, "0123456789.").empty();
  if (is_address || deadline.passed()) {
    return;
  }
  std::string answer = "does not resolve";
  try {
    answer = "is " + join(resolve_host(host, deadline.within(kLookupLimit)), ", ");
  } catch (const Error&) {
    if (call.failure == Exit::kOk) {
      return;  // it did a moment ago
    }
  }
  step.facts.push_back({"dns", fmt::format("{} {}", host, answer)});
}

std::string describe_roots(const Call& call, const Route& route) {
  if (call.insecure) {
    return "none: the certificate is not verified";
  }
  std::string roots = "the system's";
  if (call.has_own_trust) {
    roots = "the login's own";
  } else if (!route.cert_file.empty()) {
    roots = route.cert_file;
  } else if (!route.cert_dirs.empty()) {
    roots = route.cert_dirs;
  }
  return route.ca_file.empty() ? roots : fmt::format("{} and {}", roots, route.ca_file);
}

void extend_summary(Step& step, std::string_view text) {
  if (step.diagnostics.empty()) {
    step.summary += fmt::format("{}{}", step.summary.empty() ? "" : "; ", text);
  }
}

}  // namespace

Transport Traffic::watch(Transport transport, Route route) {
  return [this, send = std::move(transport), way = std::move(route)](const Request& request,
                                                                     const Deadline& deadline) {
    calls.push_back(call_for(request, way));
    try {
      Response response = send(request, deadline);
      calls.back().skew = skew_of(response);
      return response;
    } catch (const Error& error) {
      calls.back().failure = error.code();
      throw;
    }
  };
}

std::string describe_proxy(const Call& call) {
  return call.proxy.empty() ? "directly" : "through the proxy " + call.proxy;
}

void describe_network(Trial& trial, Step& step) {
  for (const Call& call : one_per_server(trial.traffic)) {
    const std::string way = fmt::format("{} {}", call.server.host_and_port(), describe_proxy(call));
    if (was_reached(call)) {
      extend_summary(step, "reached " + way);
    } else if (step.empty()) {
      continue;  // a probe, whose failure the login has put in its own words
    } else {
      step.facts.push_back({"tried", way});
    }
    add_lookup(call, trial.attempt.io().deadline, step);
  }
}

void describe_tls(Trial& trial, Step& step) {
  for (const Call& call : one_per_server(trial.traffic)) {
    if (was_reached(call) && call.server.scheme == "https") {
      extend_summary(step, fmt::format("{} is {}", call.server.host,
                                       call.insecure ? "taken on trust" : "verified"));
      std::string roots = describe_roots(call, trial.attempt.route());
      if (std::ranges::count(step.facts, roots, &Fact::text) == 0) {
        step.facts.push_back({"roots", std::move(roots)});
      }
    }
  }
}

// By the first reply that has a `Date`.
void check_clock(Trial& trial, Step& step) {
  for (const Call& call : trial.traffic.calls) {
    if (!call.skew || !step.empty()) {
      continue;
    }
    const Seconds size = std::chrono::abs(*call.skew);
    const std::string standing = size <= Seconds{1}
                                     ? "in step with"
                                     : fmt::format("{} {}", format_duration(size),
                                                   *call.skew > Seconds{0} ? "ahead of" : "behind");
    step.summary = fmt::format("{} {}", standing, call.server.host);
    if (size > kTolerableSkew) {
      step.warn({.message = "this machine's clock is off",
                 .notes = {"it is " + step.summary},
                 .help = "synchronise the node's clock: signatures and tokens depend on it"});
    }
  }
}

}  // namespace k8s_auth::doctor
