#include "k8s_auth/doctor/shared_exchanges.h"

namespace k8s_auth::doctor {

SharedExchanges::Outcome& SharedExchanges::outcome_of(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  return outcomes_[key];
}

Token SharedExchanges::once(const std::string& key, Traffic& traffic,
                            const std::function<Token()>& exchange) {
  if (key.empty()) {
    return exchange();
  }
  Outcome& outcome = outcome_of(key);
  const std::scoped_lock lock{outcome.turn};
  if (outcome.settled) {
    traffic = outcome.traffic;
  } else {
    try {
      outcome.token = exchange();
    } catch (const Error& error) {
      outcome.failure = error;
    }
    outcome.traffic = traffic;
    outcome.settled = true;
  }
  if (outcome.failure) {
    throw Error{*outcome.failure};
  }
  return outcome.token;
}

}  // namespace k8s_auth::doctor
