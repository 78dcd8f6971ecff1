#include "doctor/trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "doctor/checks/cluster_checks.h"
#include "doctor/checks/local_checks.h"
#include "doctor/checks/login_checks.h"
#include "doctor/compare/compare.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/diagnosis.h"

namespace k8s_auth::doctor {
namespace {

std::string_view limit_of(Depth depth) {
  return depth == Depth::kLint ? "--lint checks only what the files themselves show"
                               : "offline: no request was made and no program run";
}

// The exchange went past the cache, but a client gets what is in it.
void check_served_token(const Cluster& cluster, const Secret& fresh, Attempt& attempt,
                        const Plan& plan, Examination& result) {
  const bool is_accepted =
      result.steps.contains(Stage::kAccess) && result.status() != Status::kFailure;
  const bool is_refused = result.exit() == Exit::kClusterUnauthorized;
  if (is_refused) {
    attempt.drop(fresh, TokenSource::kFresh);
  }
  const auto served = is_accepted || is_refused ? attempt.served() : std::nullopt;
  if (!served) {
    return;
  }
  Examination trial;
  Evidence evidence = attempt.evidence();
  evidence.token = served->token.bearer();
  check_cluster(cluster, evidence, plan, plan.deadline.renewed(), trial);
  const Exit code = trial.exit();
  const bool is_dropped =
      code == Exit::kClusterUnauthorized || (code == Exit::kClusterForbidden && is_accepted);
  if (is_dropped) {
    attempt.drop(evidence.token, TokenSource::kCache);
  }
  if (is_refused) {
    return;  // the report has the cause already
  }
  if (is_dropped) {
    result.steps[Stage::kCache].diagnostics.push_back(
        {.code = code,
         .message = fmt::format("the cluster accepts a new token, but refuses the cached one that "
                                "logins were getting ({})",
                                code == Exit::kClusterForbidden ? 403 : 401),
         .help = "doctor has removed it from this machine's cache, so try the client again"});
  } else if (code != Exit::kOk) {
    result.unchecked = "the cluster did not answer when the cached token was tried";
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

// Returns its token, if it got one.
Secret try_login(Attempt& attempt, const Cluster* cluster, const Plan& plan,
                 SharedExchanges& exchanges, Examination& result) {
  const bool resolved = check_login(attempt, cluster, plan, result);
  if (plan.depth != Depth::kConnect || !resolved) {
    result.unchecked = plan.depth == Depth::kConnect ? kAfterFailure : limit_of(plan.depth);
    return {};
  }
  const std::optional<Evidence> evidence = check_exchange(attempt, exchanges, result);
  if (!evidence) {
    result.unchecked = kAfterFailure;
  } else if (cluster == nullptr) {
    result.unchecked = "no cluster was given: add a cluster Secret or --context";
  } else {
    check_cluster(*cluster, *evidence, plan, attempt.io().deadline, result);
    check_served_token(*cluster, evidence->token, attempt, plan, result);
  }
  return evidence ? evidence->token : Secret{};
}

// After a failure, the rules have spoken there.
void add_foreseen(Evidence evidence, const Plan& plan, Step& step, const Examination& result) {
  if (result.status() != Status::kFailure) {
    evidence.for_argocd = plan.for_argocd;
    const Occasion occasion = result.steps.contains(Stage::kAccess) ? kAccepted : kUntried;
    std::ranges::move(foresee(occasion, evidence), std::back_inserter(step.diagnostics));
  }
}

}  // namespace

void examine_login(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges,
                   Examination& result) {
  Attempt attempt{plan.settings, plan.deadline.renewed(), plan.depth == Depth::kLint, plan.consent};
  const Secret token = try_login(attempt, cluster, plan, exchanges, result);
  add_foreseen(attempt.evidence(), plan, result.steps[Stage::kSettings], result);
  if (plan.compared && cluster != nullptr) {
    compare_logins(*cluster, attempt, token, plan, result);
  }
}

void examine_without_plugin(const Cluster& cluster, const Plan& plan, Examination& result) {
  const bool is_local = plan.for_argocd && cluster.is_in_cluster();
  result.method = is_local ? "service account" : static_credential_kind(cluster);
  if (!is_local) {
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
    const Login none;
    check_cluster(*reached, {.settings = settings, .login = none}, plan, deadline, result);
  } else {
    result.leave_unchecked(
        {.message = "this is Argo CD's own cluster, which only its pods can reach",
         .help = "run doctor in one of its pods"});
  }
}

}  // namespace k8s_auth::doctor
