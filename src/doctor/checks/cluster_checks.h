#pragma once

#include "k8s_auth/doctor/examine.h"

namespace k8s_auth::doctor {

// Reaches the cluster as its client would, and asks who we are and what we may do. It changes
// nothing there. `evidence` holds the token of the plugin, if the cluster runs one.
void check_cluster(const Cluster& cluster, Evidence evidence, const Plan& plan,
                   const Deadline& deadline, Examination& result);

// The cluster's UserInfo for the evidence's token, or as much of it as the server tells. Throws 30
// for a 401.
Json ask_user_info(const Cluster& cluster, const Evidence& evidence, const Plan& plan);

}  // namespace k8s_auth::doctor
