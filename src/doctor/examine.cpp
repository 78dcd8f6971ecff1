#include "k8s_auth/doctor/examine.h"

#include "doctor/checks/certificates.h"
#include "doctor/checks/local_checks.h"
#include "doctor/compare/compare.h"
#include "doctor/inputs/templates.h"
#include "doctor/trial.h"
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

void walk(Cluster cluster, const Plan& plan, SharedExchanges& exchanges, Examination& result) {
  const bool is_local = plan.for_argocd && cluster.is_in_cluster();
  if (!is_local) {
    check_certificates(cluster, plan.for_argocd, plan.depth);
  }
  if (cluster.is_template) {
    std::erase_if(cluster.diagnostics, minds_value_to_come);
  }
  check_source(cluster, plan.for_argocd, result);
  if (cluster.out_of_sight) {
    result.leave_unchecked(*cluster.out_of_sight);
  } else if (cluster.unreadable) {
    result.unchecked = kAfterFailure;
  } else if (!cluster.exec || is_local || cluster.has_static_credential()) {
    examine_without_plugin(cluster, plan, result);
  } else if (check_program(cluster, plan, result)) {
    examine_login(&cluster, plan, exchanges, result);
  } else {
    result.unchecked = result.unchecked.empty() ? kAfterFailure : result.unchecked;
  }
}

// Its values are still to come, so it can only be linted.
void walk_template(const Cluster& cluster, const Plan& plan, SharedExchanges& exchanges,
                   Examination& result) {
  walk(cluster, make_plan(Depth::kLint, plan.settings, plan.deadline), exchanges, result);
  for (auto& [stage, step] : result.steps) {
    std::erase_if(step.diagnostics, minds_value_to_come);
  }
  if (plan.depth != Depth::kLint && !result.is_not_checked) {
    result.leave_unchecked({.message = "a controller has yet to make this Secret, so it was only "
                                       "linted",
                            .origin = cluster.place,
                            .help = "check the Secret that it makes, with `doctor --in-cluster`"});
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
  plan.cluster_route.refuses_outdated_tls = true;
  return plan;
}

Examination examine(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges) {
  Examination result;
  try {
    if (cluster == nullptr) {
      result.name = plan.provider->command;
      result.source = "flags and the environment";
      examine_login(nullptr, plan, exchanges, result);
    } else if (cluster->is_template) {
      walk_template(*cluster, plan, exchanges, result);
    } else {
      walk(*cluster, plan, exchanges, result);
    }
    if (plan.compared && cluster != nullptr &&
        (cluster->is_template || (cluster->out_of_sight && !cluster->is_in_cluster()))) {
      fail_comparison("the file does not show the Secret as Argo CD will get it",
                      "compare in Argo CD's pod, with --in-cluster", result);
    }
  } catch (...) {
    if (current_shortage()) {
      throw;  // it is no finding about this cluster
    }
    // One cluster's surprise must not stop a fleet. It is charged to the step under way.
    Step& last =
        result.steps.empty() ? result.steps[Stage::kSource] : result.steps.rbegin()->second;
    last.add(current_error());
    result.unchecked = kAfterFailure;
  }
  return result;
}

}  // namespace k8s_auth::doctor
