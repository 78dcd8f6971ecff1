#include "k8s_auth/providers/common/home_cluster.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/providers/common/federation.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

bool has_kubeconfig(SettingsReader& settings, const Setting& kubeconfig) {
  try {
    return !kubeconfig_paths(settings, kubeconfig).empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

HomeCluster::HomeCluster(SettingsReader& settings, const Setting& kubeconfig,
                         const Setting& context)
    : is_pods_(!settings.peek(kubeconfig) && !settings.peek(context) && settings.in_pod() &&
               !has_kubeconfig(settings, kubeconfig)) {
  try {
    cluster_ = is_pods_ ? pod_cluster(settings) : load_context(settings, kubeconfig, context);
  } catch (Error& error) {
    settings.note_fault(error.first());
  }
  for (const Diagnostic& diagnostic : cluster_.diagnostics) {
    if (cluster_.unreadable) {
      settings.note_fault(diagnostic);
    } else {
      settings.tolerate(diagnostic);
    }
  }
  if (cluster_.insecure) {
    settings.warn({.message = "the cluster is not verified, so its credential and what it is asked "
                              "for can be intercepted",
                   .origin = cluster_.place,
                   .help = "give the kubeconfig an https server and its certificate-authority"});
  }
}

std::string HomeCluster::name_space(SettingsReader& settings) const {
  if (is_pods_) {
    return pod_namespace(settings);
  }
  return cluster_.context_namespace.empty() ? "default" : cluster_.context_namespace;
}

CacheKey HomeCluster::key(const FileAccess& files, TimePoint now) const {
  const Cluster& it = cluster_;
  CacheKey key{it.server,
               it.server_name,
               printable_url(it.proxy_url),
               it.ca_pem,
               it.insecure ? "unverified" : "",
               secret_part(it.bearer_token),
               it.username,
               password_part(it.password),
               it.client_certificate_pem,
               it.client_key_pem.reveal(),
               encode_form(impersonation_headers(it.acting_as))};
  for (const std::string& path : {it.ca_file, it.client_certificate_file, it.client_key_file}) {
    key.push_back(files.read_if_present(path).value_or(""));
  }
  const std::string token = files.read_if_present(it.token_file).value_or("");
  extend(key, IdentityToken::from_file(token, it.token_file).key(now));
  return key;
}

const KubeClient& HomeCluster::client(const Io& io) const {
  std::optional<KubeClient>& made = *client_;
  return made ? *made
              : made.emplace(
                    cluster_, [&] { return io.log_in_to(cluster_); }, io.deadline);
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
    fault.help = "check it with `kubectl auth whoami`";
  } else if (response.status == 403) {
    fault.code = Exit::kRefused;
    fault.message = fmt::format("the cluster does not allow this identity to {}", attempt);
    fault.help = fmt::format("grant it {}", permission);
  }
  return fault;
}

}  // namespace k8s_auth
