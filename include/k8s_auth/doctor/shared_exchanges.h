#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "k8s_auth/cache/token.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/doctor/checks/traffic.h"

namespace k8s_auth::doctor {

// One exchange for each identity of a fleet, however many threads ask.
class SharedExchanges {
 public:
  // The token, or the failure, of the first `exchange` under this key. Later callers also receive
  // the first one's traffic, so that all report alike. An empty key shares nothing.
  Token once(const std::string& key, Traffic& traffic, const std::function<Token()>& exchange);

 private:
  struct Outcome {
    std::mutex turn;
    bool settled = false;
    Token token;
    std::optional<Error> failure;
    Traffic traffic;
  };

  Outcome& outcome_of(const std::string& key);

  std::mutex mutex_;
  std::map<std::string, Outcome> outcomes_;
};

}  // namespace k8s_auth::doctor
