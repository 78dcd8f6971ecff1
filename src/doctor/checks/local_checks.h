#pragma once

#include <string>

#include "k8s_auth/doctor/examination.h"
#include "k8s_auth/kube/cluster.h"

// The checks that need neither a login nor a request.
namespace k8s_auth::doctor {

// The Secret or context, as its client reads it. It also names the examination.
void check_source(const Cluster& cluster, bool for_argocd, Examination& result);

// For a cluster that runs no plugin: "bearer token", "client certificate".
std::string static_credential_kind(const Cluster& cluster);
void check_static_credential(const Cluster& cluster, Depth depth, Step& step);

// Opens the cache's folder as a login would.
Step check_cache(SettingsReader& settings);

// Adds what a JWT says of its holder. Only claims on an allow-list are read.
void add_claims(const Secret& token, Step& step);

}  // namespace k8s_auth::doctor
