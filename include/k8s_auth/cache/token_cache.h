#pragma once

#include <functional>
#include <optional>
#include <string>

#include "k8s_auth/cache/entry.h"
#include "k8s_auth/cache/folder.h"

namespace k8s_auth {

// One run's wish for a token.
struct TokenRequest {
  CacheKey key;
  CacheKey lockout_key;  // optional: holds are kept under it, and bind every request that has it
  std::string provider;  // these three are for `cache list`
  std::string method;
  std::string identity;

  Seconds max_age{};
  Seconds min_validity{};
  bool keeps_token = true;  // when false, only a failure that binds later runs is kept
  bool guards_lockout = false;
  bool may_prompt = false;
  Deadline deadline{real_clock(), Seconds{20}};

  std::function<Token()> exchange;
  std::function<bool(const Token&)> confirm;  // optional

  // Optional: tried first while the old token is valid. If it needs a person, that token stays.
  std::function<Token()> exchange_unattended;

  [[nodiscard]] Moment now() const {
    return {deadline.clock().now(), deadline.clock().since_boot()};
  }
};

struct TokenAnswer {
  Token token;
  Seconds life{};
  TokenSource source = TokenSource::kFresh;
  std::optional<Diagnostic> outage;  // why the token is stale
};

// The cached token, another run's result, a new exchange, or in an outage the old token. It throws
// only what an exchange threw, or 24 at the deadline: no trouble with `folder` fails a login.
TokenAnswer obtain_token(const CacheFolder* folder, const TokenRequest& request);

// Only what `obtain_token` would return as a hit.
std::optional<TokenAnswer> cached_token(const CacheFolder* folder, const TokenRequest& request);

void drop_token(const CacheFolder* folder, const CacheKey& key);

}  // namespace k8s_auth
