#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/doctor/examine.h"
#include "k8s_auth/login/attempt.h"

// Whose a token is, in a form that is equal for two logins of one identity.
namespace k8s_auth::doctor {

struct Holder {
  bool is_refused = false;   // by the cluster
  std::vector<Fact> traits;  // the name first; not yet scrubbed. Empty when nobody could tell
};

// Nothing when the cluster does not answer, or does not say.
std::optional<Holder> holder_by_cluster(const Cluster& cluster, const Secret& token,
                                        const Attempt& attempt, const Plan& plan);

// From a JWT's claims, or else from the provider.
Holder holder_by_token(const Secret& token, Attempt& attempt, const Plan& plan);

}  // namespace k8s_auth::doctor
