#pragma once

#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// The `config` of a cluster Secret, read as Argo CD reads it.
namespace k8s_auth {

// Reads past comments and trailing commas, and takes YAML, each with a diagnostic.
void read_config_text(std::string_view text, Cluster& cluster);

void read_config(const Json& config, Cluster& cluster);

// Whether `document` has one of the fields that give a `config` its credentials.
bool is_bare_config(const Json& document);

}  // namespace k8s_auth
