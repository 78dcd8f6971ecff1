#pragma once

#include "providers/vault/server.h"

namespace k8s_auth::vault {

// The last step of every login: what a Vault token is traded for.
struct ClusterToken {
  Hop hop;
  bool ends_with_login = false;  // Vault deletes a generated account when the login ends
};

ClusterToken read_cluster_token(const Server& server, SettingsReader& settings);

}  // namespace k8s_auth::vault
