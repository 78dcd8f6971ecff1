#include "k8s_auth/argocd/home_cluster.h"

#include <fmt/core.h>

#include <algorithm>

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

bool is_ready(const Json& pod) {
  const Json& status = member(pod, "status");
  const Json& conditions = array_at(status, "conditions");
  return text_at(status, "phase") == "Running" &&
         std::any_of(conditions.begin(), conditions.end(), [](const Json& condition) {
           return text_at(condition, "type") == "Ready" && text_at(condition, "status") == "True";
         });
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
  for (const Diagnostic& finding : cluster.findings) {
    settings.warn(finding);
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

std::string find_ready_pod(const KubeClient& cluster, std::string_view name_space,
                           std::string_view label, Diagnostic fault, const Io& io) {
  const std::string selector = fmt::format("app.kubernetes.io/name={}", label);
  Request request = cluster.request("GET", fmt::format("/api/v1/namespaces/{}/pods?{}", name_space,
                                                       encode_form({{"labelSelector", selector}})));
  request.reply_limit = kManifestLimit;
  const Response response = io.send(request);
  const Json pods = parse_object_or_null(response.body);
  for (const Json& pod : array_at(pods, "items")) {
    if (is_ready(pod)) {
      return text_at(member(pod, "metadata"), "name");
    }
  }
  fault.notes.push_back(response.ok()
                            ? "no ready pod has the label " + selector
                            : fmt::format("pods with the label {} would serve too, but listing "
                                          "them failed (HTTP {}): that needs `list` on `pods`",
                                          selector, response.status));
  fail(std::move(fault));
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
