#pragma once

#include <optional>
#include <string_view>

#include "k8s_auth/kube/client.h"
#include "k8s_auth/provider/login.h"

// The cluster that Argo CD runs in.
namespace k8s_auth::argocd {

// As kubectl chooses: a kubeconfig's context, or else the cluster around this pod.
Cluster find_home_cluster(Settings& settings);

// Runs the cluster's own login, if it has one.
KubeClient connect_to(const Cluster& cluster, Io& io);

// As the argocd CLI chooses: the first ready pod whose `app.kubernetes.io/name` is `label`. When
// there is none, `fault` is thrown with a note that says why.
std::string find_ready_pod(const KubeClient& cluster, std::string_view name_space,
                           std::string_view label, Diagnostic fault, const Io& io);

// The API server's own failure, as opposed to one that it relays. `attempt` continues
// "the cluster … to", and `permission` is what RBAC must allow for it.
std::optional<Diagnostic> cluster_failure(const Response& response, std::string_view attempt,
                                          std::string_view permission);

}  // namespace k8s_auth::argocd
