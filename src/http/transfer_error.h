#pragma once

#include <curl/curl.h>

#include <string>
#include <string_view>

#include "http/trust.h"
#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/handle.h"

namespace k8s_auth {

// An attempt that ended without a whole reply.
struct FailedTransfer {
  CURLcode code;
  std::string detail;     // libcurl's words
  std::string server;     // host and port
  std::string proxy;      // printable; empty for a direct connection
  long proxy_status = 0;  // of the CONNECT request
  Outcome system_call;
  bool connected = false;
  bool socks_refused = false;
  bool dns_failed = false;  // as opposed to saying that the name does not exist
  const Trust* trust = nullptr;
};

// `what` names the host for a reader.
Diagnostic unknown_host(std::string_view what);
Diagnostic dns_failure(std::string_view what);

// Throws its diagnosis: a `TransientError` when another attempt may help.
[[noreturn]] void fail_transfer(const FailedTransfer& transfer, const Deadline& deadline);

}  // namespace k8s_auth
