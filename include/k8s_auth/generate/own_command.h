#pragma once

#include <string>

#include "k8s_auth/settings/settings.h"

namespace k8s_auth::generate {

// How kubectl can run this very program: by its name if the PATH leads here, or else by its path.
std::string own_command(const Settings& settings);

}  // namespace k8s_auth::generate
