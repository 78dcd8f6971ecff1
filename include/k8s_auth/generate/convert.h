#pragma once

#include "k8s_auth/provider/stanza.h"

namespace k8s_auth::generate {

// Converts the users of the kubeconfigs in force. No file is written unless every user converts.
void convert_kubeconfig(const UserConverter& convert, SettingsReader& settings);

}  // namespace k8s_auth::generate
