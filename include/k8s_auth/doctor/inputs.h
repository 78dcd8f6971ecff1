#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "k8s_auth/login/consent.h"
#include "k8s_auth/settings/cluster.h"
#include "k8s_auth/settings/reader.h"

// Gathering the clusters to examine. An input that cannot be read becomes an unreadable cluster,
// so that it is reported in its place and stops nothing.
namespace k8s_auth::doctor {

struct Inputs {
  std::vector<Cluster> clusters;
  std::size_t passed_over = 0;  // files that hold no cluster Secret
};

// A file, `-`, or the YAML and JSON files below a folder in the order of their names.
void gather_path(const std::string& path, const Deadline& deadline, Inputs& inputs);

// The cluster Secrets of a namespace, listed with the pod's service account. Empty is the pod's.
void gather_in_cluster(SettingsReader& settings, std::string space, std::vector<Cluster>& clusters);

// The same through --kubeconfig and --context. Empty is the context's namespace, or else argocd.
void gather_through_context(SettingsReader& settings, std::string space, Consent* consent,
                            std::vector<Cluster>& clusters);

Cluster unreadable_input(const std::string& place, const Error& error);

}  // namespace k8s_auth::doctor
