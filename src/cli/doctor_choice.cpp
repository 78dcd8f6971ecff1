#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor_order.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/login/equivalent.h"
#include "k8s_auth/os/files.h"

// Which of the clusters that `doctor` found it is to examine.
namespace k8s_auth::cli {
namespace {

// An input that does not show its labels may well match, so it stays.
void keep_selected(std::span<const LabelRequirement> selector, std::vector<Cluster>& clusters) {
  const std::size_t found = clusters.size();
  std::erase_if(clusters, [&](const Cluster& cluster) {
    return cluster.labels && !std::ranges::all_of(selector, [&](const LabelRequirement& each) {
             return each.is_met_by(*cluster.labels);
           });
  });
  if (clusters.empty() && found > 0) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("--selector matches no cluster Secret, out of {}", found),
          .help = "compare it with the Secrets' metadata.labels"});
  }
}

void keep_named(const DoctorOrder& order, std::vector<Cluster>& clusters) {
  const auto unreadable = std::ranges::find_if(clusters, [](const Cluster& cluster) {
    return cluster.unreadable && cluster.secret_name.empty();
  });
  std::vector<bool> kept(clusters.size());
  for (const std::string& name : order.wanted) {
    const auto is_named = [&](const Cluster& cluster) { return is_cluster_named(cluster, name); };
    const auto count = std::ranges::count_if(clusters, is_named);
    if (count > 1 || (count == 0 && unreadable == clusters.end())) {
      select_cluster(clusters, name, order.selector.empty() ? "the input" : "the selection");
    }
    // For lack of the cluster, the input that may have held it.
    const auto chosen = count == 0 ? unreadable : std::ranges::find_if(clusters, is_named);
    kept.at(static_cast<std::size_t>(chosen - clusters.begin())) = true;
  }
  std::vector<Cluster> named;
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    if (kept[index]) {
      named.push_back(std::move(clusters[index]));
    }
  }
  clusters = std::move(named);
}

}  // namespace

bool points_at_clusters(const DoctorOrder& order, const std::vector<Cluster>& clusters) {
  return !order.wanted.empty() ||
         (clusters.size() <= 1 && !order.in_cluster && order.paths.size() <= 1 &&
          std::ranges::none_of(order.paths, is_folder));
}

void choose_clusters(const DoctorOrder& order, std::vector<Cluster>& clusters) {
  const bool is_fleet = !points_at_clusters(order, clusters);
  keep_selected(order.selector, clusters);
  if (!order.wanted.empty() && !clusters.empty()) {
    keep_named(order, clusters);
  } else if (is_fleet && order.provider != nullptr) {
    std::erase_if(clusters, [&](const Cluster& cluster) {
      return !cluster.unreadable && !cluster.out_of_sight &&
             (!cluster.exec || counterpart_of(*cluster.exec) != order.provider);
    });
  }
  if (clusters.empty() && order.has_secrets()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("found no cluster Secret{}{}", order.provider ? " for " : "",
                                 order.provider ? order.provider->command : ""),
          .help = fmt::format(
              "Argo CD's have the label {}=cluster; {}", kSecretTypeLabel,
              order.in_cluster ? "check --namespace" : "for a kubeconfig, use --kubeconfig")});
  }
}

}  // namespace k8s_auth::cli
