#pragma once

#include <functional>
#include <optional>

#include "k8s_auth/providers/common/login.h"

namespace k8s_auth {

// A login's source and hops as one call, under one key.
struct Chain {
  std::optional<CacheKey> key;  // nothing: it is not cached
  std::function<Token(Io&)> run;
};

// Asks the source now, if only its result tells whose it is. `login` must outlive the chain.
Chain link_steps(const Login& login, Io& io);

}  // namespace k8s_auth
