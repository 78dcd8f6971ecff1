#pragma once

#include <string>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::generate {

// The `config` of Argo CD's cluster Secret, which `secret_manifest` holds as text.
Json secret_config(const Cluster& entry);

// Faults in the settings that only they read are noted.
Json secret_manifest(const Cluster& entry, SettingsReader& settings);
Json kubeconfig_manifest(const Cluster& entry, SettingsReader& settings);

// A `kubernetes_secret_v1` resource.
std::string secret_as_terraform(const Json& manifest, const Json& config);

// The `kubernetes` provider's block, which is what stands for a kubeconfig in Terraform.
std::string provider_as_terraform(const Cluster& entry);

}  // namespace k8s_auth::generate
