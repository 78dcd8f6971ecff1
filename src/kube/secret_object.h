#pragma once

#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

namespace k8s_auth {

inline constexpr std::string_view kSecretRefusal = "Kubernetes will refuse this Secret";

// Adds a fault for whatever makes `kubectl apply` refuse the Secret, before Argo CD can see it.
void check_secret_object(const Json& secret, Cluster& cluster);

}  // namespace k8s_auth
