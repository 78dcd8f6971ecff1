#pragma once

#include "k8s_auth/providers/common/stanza.h"

namespace k8s_auth::generate {

// Has a user that runs a plugin which we replace run `command`, as the same identity. A user with
// an argument that has no counterpart stays as it is, with a warning.
bool convert_other_plugin(Json& user, const std::string& place, const std::string& command,
                          SettingsReader& settings);

// Converts the users of the kubeconfigs in force. No file is written unless every user converts.
void convert_kubeconfig(const UserConverter& convert, SettingsReader& settings);

}  // namespace k8s_auth::generate
