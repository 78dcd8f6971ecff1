#pragma once

#include <optional>

#include "k8s_auth/cache/folder.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/provider/provider.h"
#include "k8s_auth/settings/cluster.h"
#include "k8s_auth/settings/settings.h"

// Where a login's settings come from.
namespace k8s_auth {

// The cluster that --cluster-secret and --cluster, or --kubeconfig and --context, name.
std::optional<Cluster> load_cluster(Settings& settings, const Provider* named);

// Adds the stanza's `args` and `env`, and returns the provider to run.
const Provider& add_cluster_layers(Settings& settings, const Cluster& cluster,
                                   const Provider* named);

void warn_of_stray_words(Settings& settings, std::size_t count, std::string origin);

// Those that a cluster names are skipped when `settings` may open no files.
void add_env_files(Settings& settings);

// Gives `settings` the deadline of --timeout, less the time that its present one has used.
void apply_timeout(Settings& settings);

Route read_route(Settings& settings);
CachePlaces read_cache_places(Settings& settings);

}  // namespace k8s_auth
