#include "k8s_auth/argocd/home_cluster.h"

#include <fmt/core.h>

#include "k8s_auth/base/json.h"
#include "k8s_auth/provider/reply.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/kubeconfig.h"

namespace k8s_auth::argocd {
namespace {

bool has_kubeconfig(Settings& settings) {
  try {
    return !kubeconfig_paths(settings).empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Cluster find_home_cluster(Settings& settings) {
  const bool chosen = settings.peek(kKubeconfig) || settings.peek(kContext);
  const bool in_pod = !settings.process_variable("KUBERNETES_SERVICE_HOST").empty();
  if (!chosen && in_pod && !has_kubeconfig(settings)) {
    return pod_cluster(settings);
  }
  Cluster cluster = load_context(settings);
  if (cluster.unreadable) {
    throw Error{cluster.findings};
  }
  if (cluster.insecure) {
    settings.warn({.message = "the cluster is not verified, so its credential and Argo CD's "
                              "password can be intercepted",
                   .origin = cluster.place,
                   .help = "give the kubeconfig an https server and its certificate-authority"});
  }
  return cluster;
}

KubeClient connect_to(const Cluster& cluster, Io& io) {
  return {cluster, [&] { return io.log_in_to(cluster); }, io.deadline};
}

std::optional<Diagnostic> cluster_failure(const Response& response, std::string_view attempt,
                                          std::string_view permission) {
  const Json status = parse_object_or_null(response.body);
  if (response.ok() || text_at(status, "kind") != "Status") {
    return std::nullopt;
  }
  Diagnostic fault =
      describe_failure({.name = "the cluster"}, response,
                       {.code = text_at(status, "reason"), .message = text_at(status, "message")});
  if (response.status == 401) {
    fault.code = Exit::kRefused;
    fault.message = fmt::format("the cluster refused the credential that was to {}", attempt);
    fault.help = "check it with `kubectl auth whoami`; Argo CD's password was not tried";
  } else if (response.status == 403) {
    fault.code = Exit::kRefused;
    fault.message = fmt::format("the cluster does not allow this identity to {}", attempt);
    fault.help = fmt::format("grant it {}", permission);
  }
  return fault;
}

}  // namespace k8s_auth::argocd
