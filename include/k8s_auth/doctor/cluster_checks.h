#pragma once

#include <string>

#include "k8s_auth/doctor/examine.h"

namespace k8s_auth::doctor {

// What a plugin gave. Empty for a cluster that runs none.
struct PluginToken {
  Secret value;
  std::string unauthorized_help;
};

// Reaches the cluster as its client would, and asks who we are and what we may do. It changes
// nothing there.
void check_cluster(const Cluster& cluster, const PluginToken& token, const Plan& plan,
                   const Deadline& deadline, Examination& result);

}  // namespace k8s_auth::doctor
