#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/base/diagnostic.h"
#include "k8s_auth/cache/sign_ins.h"
#include "k8s_auth/cache/token.h"
#include "k8s_auth/http/message.h"
#include "k8s_auth/settings/cluster.h"

namespace k8s_auth {

// The world, as a login sees it. A test hands over lambdas.
struct Io {
  Transport transport;
  std::function<TimePoint()> now = system_now;
  Deadline deadline{Seconds{20}};
  std::function<void(const Diagnostic&)> warn = [](const Diagnostic&) {};

  // Opens the cache's folder on first use.
  std::function<SignIns()> sign_ins = [] { return SignIns{}; };

  // False when the client says `spec.interactive: false`, or when we stand in for Argo CD.
  bool person_present = false;

  // Runs the login of a cluster's exec stanza, if it is one of ours.
  std::function<Secret(const Cluster&)> log_in_to;

  [[nodiscard]] Response send(const Request& request) const { return transport(request, deadline); }
};

// A printable fact about the credential, for `doctor`: "issuer", "subject", "expires".
struct Fact {
  std::string label;
  std::string text;
};

// A login whose settings are checked and whose local credential is read. Making one sends no
// request and runs no program, and it happens on every cache hit, so it must be cheap. The
// functions own what they capture.
struct Login {
  std::string method;              // "workloadidentity"
  std::string identity;            // printable: a client id, a role, an e-mail address
  std::string endpoint;            // the URL that `exchange` calls first; empty when it calls none
  bool endpoint_is_local = false;  // a metadata or container endpoint: no proxy, no TLS

  std::vector<Fact> facts;

  // What will probably fail, such as an expired token. A login still tries, and adds these to a
  // refusal; `doctor` reports them.
  std::vector<Diagnostic> doubts;

  // Optional: adds the facts and doubts that cost too much for a cache hit. Only `doctor` calls it.
  std::function<void(Login&)> inspect;

  // The endpoint, the scope and the credential itself. The provider's name, the method and the
  // route are added for it. Nothing: not cached.
  std::optional<CacheKey> cache_key;

  // Repeating a refused credential locks the account, so even --no-cache remembers the refusal.
  bool guards_lockout = false;

  // What is cached. Its value need not be the token, if `present` follows.
  std::function<Token(Io&)> exchange;

  // Optional: makes the token to print from what is cached, on every run (an EKS or a PoP token).
  std::function<Token(const Token&, Io&)> present;

  // Optional: asks the server whether a cached token still holds.
  std::function<bool(const Token&, Io&)> confirm;

  // Optional, in place of the key and the functions above: the credential has to be fetched before
  // the identity is known. Returns the complete login.
  std::function<Login(Io&)> complete;

  // Optional: why a cluster may answer 401 to this login's token, for `doctor`.
  std::string unauthorized_help;
};

// For the key of a metadata source: this host's name and boot id.
CacheKey machine_key();

}  // namespace k8s_auth
