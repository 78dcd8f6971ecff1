#pragma once

#include "providers/azure/inputs.h"

// Where `azure` and `get-token` differ over what a setting means.
namespace k8s_auth::azure {

// The settings as `get-token` declares them.
SettingTable kubelogin_settings();

// Each setting redeclared as the dialect, and the switches given, would have it read.
Settings adapt_settings(SettingsReader& reader, Dialect dialect);

}  // namespace k8s_auth::azure
