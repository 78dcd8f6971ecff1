#pragma once

#include "k8s_auth/http/message.h"
#include "k8s_auth/http/route.h"

namespace k8s_auth {

// Follows each request's `RetryPolicy`. `send_once` makes one attempt.
Transport with_retries(Transport send_once);

// libcurl with retries. Nothing is set up before the first request. Copies share connections, so
// each thread makes its own.
Transport make_transport(Route route);

// The addresses of `host`, resolved as a request would. Throws 24.
std::vector<std::string> resolve_host(const std::string& host, const Deadline& deadline);

}  // namespace k8s_auth
