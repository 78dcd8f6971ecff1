#include "http/lookup.h"

#include <fmt/core.h>

namespace k8s_auth {

Diagnostic unknown_host(std::string_view what) {
  return {.code = Exit::kNetwork,
          .message = fmt::format("cannot resolve the name of {}", what),
          .help = "check its spelling and the DNS settings; behind a proxy, set HTTPS_PROXY"};
}

Diagnostic dns_failure(std::string_view what) {
  return {.code = Exit::kNetwork,
          .message = fmt::format(
              "cannot resolve the name of {}: the DNS server failed (SERVFAIL) or did not answer",
              what),
          .help =
              "check the DNS server, and that the network policy allows port 53; behind a "
              "proxy, set HTTPS_PROXY"};
}

}  // namespace k8s_auth
