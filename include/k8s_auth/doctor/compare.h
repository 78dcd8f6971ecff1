#pragma once

#include "k8s_auth/doctor/examine.h"
#include "k8s_auth/login/attempt.h"

namespace k8s_auth::doctor {

// Runs the plan's other plugin for the cluster too, and fills in the compare step. `ours` is the
// token of `attempt`, and empty if that failed.
void compare_logins(const Cluster& cluster, Attempt& attempt, const Secret& ours, const Plan& plan,
                    Examination& result);

}  // namespace k8s_auth::doctor
