#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/doctor/examination.h"
#include "k8s_auth/http/message.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/util/url.h"

// What the requests of a login or a cluster check reveal about the network and the clock.
namespace k8s_auth::doctor {

struct Call {
  Url server;         // scheme, host and port alone
  std::string proxy;  // printable; empty for a direct connection
  bool has_own_trust = false;
  bool insecure = false;
  Exit failure = Exit::kOk;     // of the transport, not of the reply
  std::optional<Seconds> skew;  // our clock less the server's
};

struct Traffic {
  std::vector<Call> calls;
  Milliseconds duration{};  // of the whole exchange

  // A transport that records here, and so must not outlive this object.
  Transport watch(Transport transport, Route route);
};

// "directly" or "through the proxy …".
std::string describe_proxy(const Call& call);

// Fills in the network and TLS steps.
void describe_way(const Traffic& traffic, const Route& route, const Deadline& deadline,
                  Examination& result);

// Fills in the clock step from the first reply that has a `Date`, unless an earlier one did.
void check_clock(const Traffic& traffic, Examination& result);

}  // namespace k8s_auth::doctor
