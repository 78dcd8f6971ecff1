#pragma once

#include <vector>

#include "k8s_auth/cache/folder.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::cli {

// The folder that a login with these settings uses. Nothing if it has none yet.
std::optional<CacheFolder> cache_of_login(SettingsReader& settings);

// That one and, without --cache-dir, those that KUBECACHEDIR and the kubeconfig's users choose.
std::vector<CacheFolder> caches_in_use(SettingsReader& settings);

}  // namespace k8s_auth::cli
