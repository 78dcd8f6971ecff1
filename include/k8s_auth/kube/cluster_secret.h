#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/os/clock.h"

namespace k8s_auth {

inline constexpr std::string_view kSecretTypeLabel = "argocd.argoproj.io/secret-type";

bool has_cluster_label(const Json& metadata);

// Also when its kind or its label is mistyped or misplaced, which is then worth a fault.
bool is_meant_as_cluster_secret(const Json& document);

// Throws 22 when there are more than one run takes.
void check_cluster_count(const std::vector<Cluster>& clusters);

// One Secret, with a diagnostic for whatever Kubernetes or Argo CD would refuse or misread.
Cluster read_cluster_secret(const Json& secret, const std::string& where);

// The clusters in YAML or JSON text: Secrets, Lists, several documents, or a bare `config`. Other
// kinds of object and of Secret are passed over. A syntax error throws 22, after the clusters
// before it were appended; a bad Secret is appended with its diagnostics.
void parse_cluster_secrets(std::string_view text, const std::string& file,
                           std::vector<Cluster>& clusters);

// The same for one parsed document. `where` reads "clusters.yaml:12".
void collect_cluster_secrets(const Json& document, const std::string& where,
                             std::vector<Cluster>& clusters);

// The same for a `config` by itself, which is JSON to Argo CD whatever a YAML reader would let
// pass. False when `text` is not one that runs a plugin.
bool collect_bare_config(std::string_view text, const std::string& file,
                         std::vector<Cluster>& clusters);

// The text of a file of Secrets, or of stdin when `path` is `-`.
std::string read_manifests(const std::string& path, const Deadline& deadline);

// Whether `wanted` is the cluster's name, its Secret's name or its server.
bool is_cluster_named(const Cluster& cluster, std::string_view wanted);

// The one that `wanted` names, or the only one when `wanted` is empty. Throws 21 or 22.
Cluster select_cluster(std::vector<Cluster> clusters, std::string_view wanted,
                       std::string_view where);

// A Secret's `config`, read as Argo CD reads it. The first of these two also reads past comments
// and trailing commas, and takes YAML, each with a diagnostic.
void read_config_text(std::string_view text, Cluster& cluster);
void read_config(const Json& config, Cluster& cluster);

// Whether `document` has one of the fields that give a `config` its credentials.
bool is_bare_config(const Json& document);

}  // namespace k8s_auth
