#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// Whether kubectl and the API server take a kubeconfig or a Secret at all, by its fields.
namespace k8s_auth {

// What makes kubectl refuse a whole file, whichever context is in use.
void check_kubeconfig_file(const Json& content, const std::string& path, Cluster& cluster);

// For an entry that is in use: a "context", a "cluster" or a "user". A misspelt field is a fault.
// A value of the wrong type makes the cluster unreadable, since taking that value for an absent one
// could change the identity.
void check_kubeconfig_entry(std::string_view kind, const Json& body, Cluster& cluster);

// Adds a fault for whatever makes `kubectl apply` refuse the Secret, before Argo CD can see it.
void check_secret_object(const Json& secret, Cluster& cluster);

}  // namespace k8s_auth
