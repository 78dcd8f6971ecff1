#pragma once

#include <string>
#include <variant>
#include <vector>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/secret.h"
#include "k8s_auth/crypto/sigv4.h"

namespace k8s_auth {

// An access token that is good only together with the key that it is bound to.
struct PopToken {
  Secret access_token;
  Secret key_pem;
};

// A bearer token, AWS's keys, or a proof-of-possession token.
using Credential = std::variant<Secret, sigv4::Keys, PopToken>;

// What a step of a login yields.
struct Token {
  Credential credential;
  TimePoint expires_at;  // the real expiry: the margin is taken off later, in one place
  std::string identity;  // printable; set when only the exchange can tell whose token it is

  [[nodiscard]] const Secret& bearer() const { return std::get<Secret>(credential); }
  [[nodiscard]] const sigv4::Keys& aws_keys() const { return std::get<sigv4::Keys>(credential); }
};

enum class TokenSource { kFresh, kCache, kStale };

// Everything that decides whose token an exchange returns. Only its HMAC is stored.
using CacheKey = std::vector<std::string>;

inline void extend(CacheKey& key, const CacheKey& more) {
  key.insert(key.end(), more.begin(), more.end());
}

}  // namespace k8s_auth
