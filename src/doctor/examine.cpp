#include "k8s_auth/doctor/examine.h"

#include <fmt/core.h>

#include <utility>

#include "k8s_auth/doctor/cluster_checks.h"
#include "k8s_auth/doctor/local_checks.h"
#include "k8s_auth/doctor/login_checks.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kAfterFailure = "the later steps need this one";

std::string_view limit_of(Depth depth) {
  return depth == Depth::kLint ? "--lint checks only what the files themselves show"
                               : "offline: no request was made and no program run";
}

// The linting machine's environment says nothing about the pod's.
Settings command_line_alone(const Settings& settings) {
  Settings alone;
  for (const Layer& layer : settings.layers()) {
    if (layer.rank == Layer::Rank::kCommandLine) {
      alone = alone.with(layer);
    }
  }
  return alone;
}

// The exchange went past the cache, but a client gets what is in it.
void check_served_token(const Cluster& cluster, Attempt& attempt, const Plan& plan,
                        Examination& result) {
  const bool is_accepted =
      result.steps.contains(Stage::kAccess) && result.status() != Status::kFailure;
  const auto served = is_accepted ? attempt.served() : std::nullopt;
  if (!served) {
    return;
  }
  Examination trial;
  check_cluster(cluster, {served->token.bearer()}, plan, plan.deadline.renewed(), trial);
  const Exit code = trial.exit();
  if (code == Exit::kClusterUnauthorized || code == Exit::kClusterForbidden) {
    result.steps[Stage::kCache].diagnostics.push_back(
        {.code = code,
         .message = fmt::format("the cluster accepts a new token, but refuses the cached one that "
                                "logins still get ({})",
                                code == Exit::kClusterForbidden ? 403 : 401),
         .help = "run `argocd-k8s-auth cache clear` (with this run's --cache-dir, if any), or wait "
                 "until the token is renewed"});
  } else if (code != Exit::kOk) {
    result.unchecked = "the cluster did not answer when the cached token was tried";
  }
}

void examine_login(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges,
                   Examination& result) {
  Attempt attempt{plan.settings, plan.deadline.renewed(), plan.depth == Depth::kLint};
  const bool resolved = check_login(attempt, cluster, plan, result);
  if (plan.depth != Depth::kConnect || !resolved) {
    result.unchecked = plan.depth == Depth::kConnect ? kAfterFailure : limit_of(plan.depth);
    return;
  }
  const std::optional<Secret> token = check_exchange(attempt, exchanges, result);
  if (!token) {
    result.unchecked = kAfterFailure;
  } else if (cluster == nullptr) {
    result.unchecked = "no cluster was given: add a cluster Secret or --context";
  } else {
    check_cluster(*cluster, {*token, attempt.login().presentation.unauthorized_help}, plan,
                  attempt.io().deadline, result);
    check_served_token(*cluster, attempt, plan, result);
  }
}

// The cluster that Argo CD runs in is reached through the pod, with any token that the Secret has.
std::optional<Cluster> through_the_pod(const Cluster& cluster, SettingsReader& settings) {
  try {
    Cluster pod = pod_cluster(settings);
    pod.namespaces = cluster.namespaces;
    pod.cluster_resources = cluster.cluster_resources;
    if (!cluster.bearer_token.empty()) {
      pod.bearer_token = cluster.bearer_token;
      pod.token_file.clear();
    }
    return pod;
  } catch (const Error& error) {
    if (error.code() != Exit::kMissing) {
      throw;
    }
    return std::nullopt;
  }
}

void examine_without_plugin(const Cluster& cluster, const Plan& plan, Examination& result) {
  const bool is_local = plan.for_argocd && cluster.is_in_cluster();
  result.method = is_local ? "service account" : static_credential_kind(cluster);
  if (plan.depth != Depth::kLint && !is_local) {
    check_static_credential(cluster, plan.depth, result.steps[Stage::kCredential]);
  }
  if (plan.depth != Depth::kConnect) {
    result.unchecked = limit_of(plan.depth);
    return;
  }
  const Deadline deadline = plan.deadline.renewed();
  SettingsReader settings{plan.settings, FileAccess{deadline}};
  const std::optional<Cluster> reached = is_local ? through_the_pod(cluster, settings) : cluster;
  if (reached) {
    check_cluster(*reached, {}, plan, deadline, result);
  } else {
    result.unchecked = "this is Argo CD's own cluster: run doctor in one of its pods to check it";
  }
}

void walk(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges,
          Examination& result) {
  if (cluster == nullptr) {
    result.name = plan.provider->command;
    result.source = "flags and the environment";
    examine_login(nullptr, plan, exchanges, result);
    return;
  }
  check_source(*cluster, plan.for_argocd, result);
  const bool runs_plugin = cluster->exec && !(plan.for_argocd && cluster->is_in_cluster());
  const bool is_ours = runs_plugin && provider_of(*cluster->exec) != nullptr;
  if (cluster->unreadable || (runs_plugin && !is_ours && result.status() == Status::kFailure)) {
    result.unchecked = kAfterFailure;
  } else if (!runs_plugin) {
    examine_without_plugin(*cluster, plan, result);
  } else if (is_ours) {
    examine_login(cluster, plan, exchanges, result);
  } else {
    result.method = "another plugin";
    result.unchecked = "another plugin's command is never run";
  }
}

void promote_warnings(Examination& result) {
  for (auto& [stage, step] : result.steps) {
    for (Diagnostic& diagnostic : step.diagnostics) {
      diagnostic.severity = Severity::kFault;
      diagnostic.code = Exit::kInvalid;
    }
  }
}

}  // namespace

Plan make_plan(Depth depth, const Settings& settings, const Deadline& deadline) {
  if (depth == Depth::kLint) {
    return {.depth = depth, .settings = command_line_alone(settings)};
  }
  Plan plan{.depth = depth, .settings = settings, .deadline = deadline};
  SettingsReader reader{settings, FileAccess{deadline}};
  plan.cache = check_cache(reader);

  // Argo CD reaches the cluster by itself: neither a stanza's `env` nor --ca-file is there for it.
  plan.cluster_route = read_route(reader);
  plan.cluster_route.ca_file.clear();
  return plan;
}

Examination examine(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges) {
  Examination result;
  try {
    walk(cluster, plan, exchanges, result);
  } catch (...) {
    // One cluster's surprise must not stop a fleet. It is charged to the step under way.
    Step& last =
        result.steps.empty() ? result.steps[Stage::kSource] : result.steps.rbegin()->second;
    last.add(current_error());
    result.unchecked = kAfterFailure;
  }
  if (plan.strict && result.status() == Status::kWarning) {
    promote_warnings(result);
  }
  return result;
}

}  // namespace k8s_auth::doctor
