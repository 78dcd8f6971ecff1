#pragma once

#include <memory>

#include "http/trust.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/http/message.h"
#include "k8s_auth/http/route.h"

namespace k8s_auth {

// A failure on the way that may not happen again.
class TransientError : public Error {
 public:
  TransientError(Diagnostic fault, bool connected)
      : Error(std::move(fault)), connected_(connected) {}

  [[nodiscard]] bool connected() const { return connected_; }

 private:
  bool connected_;
};

// One libcurl handle with one way of trusting servers. It keeps its connections open.
class Connection {
 public:
  Connection(Route route, TlsOptions tls);

  [[nodiscard]] bool serves(const TlsOptions& tls) const;

  // One attempt.
  Response send(const Request& request, const Url& url, const Deadline& deadline);

 private:
  void set_proxy(const std::string& proxy);
  void set_tls(const Deadline& deadline);

  Route route_;
  TlsOptions tls_;
  std::unique_ptr<Trust> trust_;
  std::unique_ptr<void, void (*)(void*)> handle_;  // last, as its connections point to `trust_`
};

// Sets up libcurl, OpenSSL and the resolver, once.
void start_network();

}  // namespace k8s_auth
