#pragma once

#include "k8s_auth/azure/inputs.h"

// Where `azure` and `get-token` differ over what a setting means.
namespace k8s_auth::azure {

// The settings as `get-token` declares them.
SettingTable kubelogin_settings();

// Redeclares each setting as the dialect, and the switches given, would have it read.
void adapt_settings(Settings& settings, Dialect dialect);

}  // namespace k8s_auth::azure
