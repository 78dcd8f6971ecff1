#pragma once

#include <string>

#include "k8s_auth/providers/common/provider.h"

// Where a credential came from, and where no login may send it. The rules read what the settings
// reader and the file access saw, so a provider has nothing to call.
namespace k8s_auth {

// The host and the port, by which two addresses are compared. One may leave out its scheme.
std::string server_at(const std::string& address);

// From now on, a file or a variable that holds a service account's token for its own cluster is a
// fault (22). `io` must outlive `settings`.
void refuse_clusters_own_token(const Provider& provider, SettingsReader& settings, const Io& io);

// Notes a fault for each secret that was set beside one host, and would go to another.
void keep_secrets_with_their_hosts(const Provider& provider, SettingsReader& settings);

// What of this machine's a login would send, for a person to read. Empty when its Secret or
// kubeconfig holds the whole credential.
std::string local_credential(const Evidence& login);

// The same for a cluster that runs no plugin.
std::string local_credential(const Cluster& cluster);

}  // namespace k8s_auth
