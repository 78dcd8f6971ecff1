#pragma once

#include <vector>

#include "k8s_auth/login/attempt.h"

namespace k8s_auth {

// Variables with these flags on top, and a home that holds nothing.
inline Settings settings_from(std::vector<Assignment> variables,
                              std::vector<Assignment> flags = {}) {
  variables.insert(variables.begin(), {std::string{kHomeVariable}, "/nonexistent"});
  return Settings{}
      .with({.assignments = std::move(variables)})
      .with({.rank = Layer::Rank::kCommandLine, .assignments = std::move(flags)});
}

// A whole login past the cache, whose every request goes to `transport`.
inline Grant log_in_through(Attempt& attempt, const Provider& provider, Transport transport) {
  attempt.configure(&provider, nullptr);
  attempt.io().transport = std::move(transport);
  attempt.resolve();
  return attempt.exchange([](const std::string& /*key*/, const auto& run) { return run(); });
}

}  // namespace k8s_auth
