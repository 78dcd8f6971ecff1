#pragma once

#include "k8s_auth/doctor/examine.h"
#include "k8s_auth/login/attempt.h"

namespace k8s_auth::doctor {

// Runs the plan's other plugin for the cluster too, and fills in the compare step. `ours` is the
// token of `attempt`, and empty if that failed.
void compare_logins(const Cluster& cluster, Attempt& attempt, const Secret& ours, const Plan& plan,
                    Examination& result);

// People switch plugins on the exit code, so a comparison that could not be made is a failure.
void fail_comparison(std::string_view reason, std::string help, Examination& result);

}  // namespace k8s_auth::doctor
