#pragma once

#include <span>

#include "k8s_auth/kube/cluster.h"

namespace k8s_auth::doctor {

// Adds a diagnostic to each Secret that shares its `metadata.name`, `name` or `server` with
// another.
void check_rivals(std::span<Cluster> clusters);

}  // namespace k8s_auth::doctor
