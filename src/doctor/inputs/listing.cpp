#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "k8s_auth/data/json.h"
#include "k8s_auth/doctor/inputs/inputs.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/login/attempt.h"
#include "k8s_auth/login/custody.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/util/limits.h"

// Listing the cluster Secrets through the Kubernetes API.
namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kPageSize = "100";
constexpr int kListingAttempts = 3;
constexpr int kMostPages = 1000;  // a server may send a short page, or an empty one

using AskForPage = std::function<Response(const std::string& next)>;

// False when the server has dropped the snapshot that the pages come from (410).
bool list_pages(const AskForPage& ask, const std::string& place, bool may_restart,
                std::vector<Cluster>& clusters) {
  std::string next;
  int pages = 0;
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
    if (!next.empty() && ++pages == kMostPages) {
      fail({.code = Exit::kProviderDown,
            .message = fmt::format("the list passes the limit of {} pages", kMostPages)});
    }
  } while (!next.empty());
  return true;
}

void list_secrets(const KubeClient& client, const std::string& space, SettingsReader& settings,
                  std::vector<Cluster>& clusters) {
  const std::size_t known = clusters.size();
  const Transport transport = make_transport(read_route(settings));
  const auto ask = [&](const std::string& next) {
    const Fields query{{"labelSelector", fmt::format("{}=cluster", kSecretTypeLabel)},
                       {"limit", std::string{kPageSize}},
                       {"continue", next}};
    Request request = client.request("GET", fmt::format("/api/v1/namespaces/{}/secrets?{}",
                                                        percent_encode(space), encode_form(query)));
    request.reply_limit = kManifestLimit;
    return transport(request, settings.files().deadline().renewed());
  };
  for (int attempt = 1;
       !list_pages(ask, "namespace " + space, attempt < kListingAttempts, clusters); ++attempt) {
    clusters.resize(known);
  }
}

Secret log_in_to_context(const Cluster& context, SettingsReader& settings, Consent* consent) {
  if (counterpart_of(context.exec.value()) == nullptr) {
    fail({.code = Exit::kInvalid,
          .message = "the context logs in with another plugin, which doctor never runs",
          .origin = context.place,
          .help = fmt::format("let kubectl list them: `kubectl -n argocd get secrets -l {}=cluster "
                              "-o yaml | argocd-k8s-auth doctor --lint -`",
                              kSecretTypeLabel)});
  }
  // Flags such as --client-id and --env-file are meant for the fleet's logins.
  Attempt attempt{settings_to_hand_down(settings, true), settings.files().deadline().renewed(),
                  false, consent};
  attempt.configure(nullptr, &context);
  attempt.resolve();
  if (consent != nullptr) {
    consent->permit(context, read_route(settings), local_credential(attempt.evidence()));
  }
  const Grant grant = attempt.obtain();
  std::ranges::for_each(attempt.settings().take_warnings(), log::warning);
  return grant.token.bearer();
}

Cluster failed_listing(const std::string& space, Error& error, std::string_view remedy) {
  if (error.code() == Exit::kClusterForbidden) {
    error.first().help = fmt::format("{} list the Secrets of namespace {}", remedy, space);
  }
  return unreadable_input("namespace " + space, error);
}

}  // namespace

void gather_in_cluster(SettingsReader& settings, std::string space,
                       std::vector<Cluster>& clusters) {
  Cluster pod;
  try {
    pod = pod_cluster(settings);
  } catch (Error& error) {
    error.first().help += ", or add --context NAME to list the Secrets through your kubeconfig";
    throw;
  }
  if (space.empty()) {
    space = pod_namespace(settings);
  }
  try {
    list_secrets({pod, {}, settings.files().deadline()}, space, settings, clusters);
  } catch (Error& error) {
    clusters.push_back(failed_listing(
        space, error, "run this in the application controller's pod, or let this service account"));
  }
}

void gather_through_context(SettingsReader& settings, std::string space, Consent* consent,
                            std::vector<Cluster>& clusters) {
  const Cluster context = load_context(settings);
  if (context.unreadable) {
    throw Error{context.diagnostics};
  }
  std::ranges::for_each(context.diagnostics, log::warning, as_warning);
  if (context.insecure) {
    log::warning({.message = "the cluster is not verified, so its Secrets can be intercepted",
                  .origin = context.place});
  }
  if (space.empty()) {
    space = context.context_namespace.empty() ? "argocd" : context.context_namespace;
  }
  try {
    if (consent != nullptr) {
      consent->permit(context, read_route(settings), local_credential(context));
    }
    const auto log_in = [&] { return log_in_to_context(context, settings, consent); };
    list_secrets({context, log_in, settings.files().deadline()}, space, settings, clusters);
  } catch (Error& error) {
    clusters.push_back(
        failed_listing(space, error, "check --namespace, or let the context's user"));
  }
}

}  // namespace k8s_auth::doctor
