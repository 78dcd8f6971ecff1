#pragma once

#include <optional>

#include "k8s_auth/doctor/examine.h"
#include "k8s_auth/login/attempt.h"

// The steps that the login's own code takes.
namespace k8s_auth::doctor {

// The settings, the local credential and the cache. False when a login would stop here.
bool check_login(Attempt& attempt, const Cluster* cluster, const Plan& plan, Examination& result);

// The exchange, past the cache, and the way to the provider. Returns what is then known,
// with the token, or nothing when the login fails.
std::optional<Evidence> check_exchange(Attempt& attempt, SharedExchanges& exchanges,
                                       Examination& result);

}  // namespace k8s_auth::doctor
