#pragma once

#include "k8s_auth/settings/reader.h"

// Argo CD up to 2.13 reads only the AAD_* variables for every login but workloadidentity. Later
// releases let the AZURE_* ones override them, and the webhook sets those for the whole pod.
namespace k8s_auth::azure {

// Keeps an AAD_* credential together with its own id and cloud, and warns wherever the releases
// would read the variables differently.
Settings reconcile_with_older_argocd(const Settings& given, SettingsReader& reader);

}  // namespace k8s_auth::azure
