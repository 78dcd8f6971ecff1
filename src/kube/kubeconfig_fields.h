#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// The fields that a kubeconfig may have.
namespace k8s_auth {

// What makes kubectl refuse a whole file, whichever context is in use.
void check_kubeconfig_file(const Json& content, const std::string& path, Cluster& cluster);

// For an entry that is in use: a "context", a "cluster" or a "user". A misspelt field is a fault.
// A value of the wrong type makes the cluster unreadable, since taking that value for an absent one
// could change the identity.
void check_kubeconfig_entry(std::string_view kind, const Json& body, Cluster& cluster);

}  // namespace k8s_auth
