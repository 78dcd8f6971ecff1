#include <fmt/core.h>

#include <utility>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/limits.h"
#include "k8s_auth/doctor/api.h"
#include "k8s_auth/doctor/inputs.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/cluster_secret.h"

// Listing the cluster Secrets through the Kubernetes API.
namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kPageSize = "100";
constexpr int kListingAttempts = 3;

using AskForPage = std::function<Response(const std::string& next)>;

// False when the server has dropped the snapshot that the pages come from (410).
bool list_pages(const AskForPage& ask, const std::string& place, bool may_restart,
                std::vector<Cluster>& clusters) {
  std::string next;
  do {
    const Response response = ask(next);
    if (response.status == 410 && may_restart) {
      return false;
    }
    Json page = api_reply(response, "for the cluster Secrets");
    page["kind"] = "SecretList";
    collect_cluster_secrets(page, place, clusters);
    const std::string asked = std::exchange(next, text_at(member(page, "metadata"), "continue"));
    if (!next.empty() && next == asked) {
      fail({.code = Exit::kProviderDown, .message = "the cluster sent the same page twice"});
    }
  } while (!next.empty());
  return true;
}

}  // namespace

void gather_in_cluster(SettingsReader& settings, std::string space,
                       std::vector<Cluster>& clusters) {
  const Cluster pod = pod_cluster(settings);
  if (space.empty()) {
    space = pod_namespace(settings);
  }
  const std::string place = "namespace " + space;
  const std::size_t known = clusters.size();
  try {
    const KubeClient client{pod, [] { return Secret{}; }, settings.files().deadline()};
    const Transport transport = make_transport(read_route(settings));
    const auto ask = [&](const std::string& next) {
      const Fields query{{"labelSelector", fmt::format("{}=cluster", kSecretTypeLabel)},
                         {"limit", std::string{kPageSize}},
                         {"continue", next}};
      Request request =
          client.request("GET", fmt::format("/api/v1/namespaces/{}/secrets?{}",
                                            percent_encode(space), encode_form(query)));
      request.reply_limit = kManifestLimit;
      return transport(request, settings.files().deadline().renewed());
    };
    for (int attempt = 1; !list_pages(ask, place, attempt < kListingAttempts, clusters);
         ++attempt) {
      clusters.resize(known);
    }
  } catch (Error& error) {
    if (error.code() == Exit::kClusterForbidden) {
      error.first().help = fmt::format(
          "run this in the application controller's pod, or let this service account list the "
          "Secrets of {}",
          place);
    }
    clusters.push_back(unreadable_input(place, error));
  }
}

}  // namespace k8s_auth::doctor
