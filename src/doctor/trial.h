#pragma once

#include "k8s_auth/doctor/examine.h"

// Trying a cluster's credential, as far as the plan's depth allows.
namespace k8s_auth::doctor {

inline constexpr std::string_view kAfterFailure = "the later steps need this one";

// One of our logins. With no `cluster`, the plan must name a provider.
void examine_login(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges,
                   Examination& result);

// A stored token, certificate or password, or the pod's own service account.
void examine_without_plugin(const Cluster& cluster, const Plan& plan, Examination& result);

}  // namespace k8s_auth::doctor
