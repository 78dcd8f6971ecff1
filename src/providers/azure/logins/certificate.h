#pragma once

#include "providers/azure/entra.h"

namespace k8s_auth::azure {

// spn with a certificate. `source` is its file, or Terraform's variable that holds its content.
Login certificate_login(SettingsReader& settings, const Client& client, const Sourced& source);

}  // namespace k8s_auth::azure
