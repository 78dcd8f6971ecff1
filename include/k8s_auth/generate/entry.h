#pragma once

#include <string>

#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::generate {

enum class Target { kSecret, kKubeconfig };

// The whole output, once it has passed `doctor --lint`. `cloud` is null when the context is to
// tell.
std::string generate_entry(Target target, const Provider* cloud, SettingsReader& settings);

}  // namespace k8s_auth::generate
