#pragma once

#include <string>
#include <vector>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/secret.h"

namespace k8s_auth {

struct Token {
  Secret value;
  TimePoint expires_at;  // the real expiry: the margin is taken off later, in one place
  std::string identity;  // printable; set when only the exchange can tell whose token it is
};

enum class TokenSource { kFresh, kCache, kStale };

// Everything that decides whose token an exchange returns. Only its HMAC is stored.
using CacheKey = std::vector<std::string>;

}  // namespace k8s_auth
