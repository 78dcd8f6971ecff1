#pragma once

#include "k8s_auth/settings/reader.h"

namespace k8s_auth::generate {

SettingList convert_settings();

// Converts the users of the kubeconfigs in force. No file is written unless every user converts.
void convert_kubeconfig(SettingsReader& settings);

}  // namespace k8s_auth::generate
