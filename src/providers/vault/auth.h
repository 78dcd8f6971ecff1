#pragma once

#include <string>

#include "providers/vault/server.h"

// Logging in to Vault. The result is a Vault token, with the time at which it ends.
namespace k8s_auth::vault {

// For `kubernetes` and `jwt`: the hop that takes an identity token.
Hop role_login(const Server& server, const std::string& method, SettingsReader& settings);

Login approle_login(const Server& server, SettingsReader& settings);

// A token that exists already. Its end costs a request, so it is found only if `end_matters`.
Login token_login(const Server& server, bool end_matters, SettingsReader& settings);

}  // namespace k8s_auth::vault
