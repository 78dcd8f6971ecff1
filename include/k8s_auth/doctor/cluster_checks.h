#pragma once

#include "k8s_auth/doctor/examine.h"

namespace k8s_auth::doctor {

// Reaches the cluster as its client would, and asks who we are and what we may do. It changes
// nothing there. `evidence` holds the token of the plugin, if the cluster runs one.
void check_cluster(const Cluster& cluster, Evidence evidence, const Plan& plan,
                   const Deadline& deadline, Examination& result);

}  // namespace k8s_auth::doctor
