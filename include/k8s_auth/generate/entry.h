#pragma once

#include <string>

#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::generate {

enum class Target { kSecret, kKubeconfig };

// The cluster to write, from the command line and any context that it names. It names no file, and
// holds a secret only under --include-secrets. `cloud` is null when the context is to tell.
Cluster describe_entry(Target target, const Provider* cloud, SettingsReader& settings);

// The whole output, once it has passed `doctor --lint`.
std::string generate_entry(Target target, const Provider* cloud, SettingsReader& settings);

}  // namespace k8s_auth::generate
