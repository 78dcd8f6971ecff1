#pragma once

#include <string>
#include <vector>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// Cluster Secrets that a controller will make from a template.
namespace k8s_auth::doctor {

// Appends the Secret that an ExternalSecret, a SealedSecret or Crossplane's Object describes, as
// far as it shows. Any other object that gives something the cluster label is out of sight.
void collect_templates(const Json& document, const std::string& where,
                       std::vector<Cluster>& clusters);

}  // namespace k8s_auth::doctor
