#include "k8s_auth/doctor/examine.h"

#include "k8s_auth/doctor/local_checks.h"
#include "k8s_auth/doctor/trial.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"

namespace k8s_auth::doctor {
namespace {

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
