#pragma once

#include <optional>
#include <vector>

#include "k8s_auth/doctor/examination.h"
#include "k8s_auth/doctor/shared_exchanges.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/provider/provider.h"
#include "k8s_auth/settings/cluster.h"

namespace k8s_auth::doctor {

// What all the examinations of a run have in common.
struct Plan {
  Depth depth = Depth::kLint;
  Settings settings;                   // the operator's: no cluster has a say in them
  const Provider* provider = nullptr;  // when the command line names one
  bool for_argocd = true;              // false for a kubeconfig's context
  bool strict = false;                 // warnings become failures

  Milliseconds timeout{Seconds{20}};
  Route cluster_route;
  std::optional<Step> cache;
};

// `settings` holds the command line and the process environment. Throws 22 for a faulty one.
Plan make_plan(Depth depth, Settings settings);

// Runs the login's own code, step by step. Every fault ends up in the result. With no `cluster`,
// the plan must name a provider.
Examination examine(const Cluster* cluster, const Plan& plan, SharedExchanges& exchanges);

// What `doctor --lint` says of a cluster Secret: failures have an exit code, and warnings none.
std::vector<Diagnostic> lint(const Cluster& cluster);

}  // namespace k8s_auth::doctor
