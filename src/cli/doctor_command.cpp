#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor_order.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/doctor/explain.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/doctor/inputs/inputs.h"
#include "k8s_auth/doctor/report/report.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/own_context.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

using doctor::Depth;

bool ask_at_terminal(const std::string& question) {
  constexpr Seconds kPatience{600};
  const std::string answer = to_lower(trim(read_typed_line(
      escape_controls(question) + " [y/N] ", Echo::kOn, Deadline{real_clock(), kPatience})));
  return answer == "y" || answer == "yes";
}

// Argo CD runs the Secrets that are in its cluster anyway, but a file may come from anyone.
std::unique_ptr<Consent> consent_for(const DoctorOrder& order, SettingsReader& settings) {
  const bool has_files =
      !order.paths.empty() ||
      ((order.examines_context || order.lists_from_outside) && names_other_kubeconfig(settings));
  if (order.depth == Depth::kConnect || !has_files) {
    return nullptr;
  }
  shun_unnamed_file_servers();
  const bool can_ask = is_terminal(kStdin) && is_terminal(kStderr);
  return std::make_unique<Consent>(settings, can_ask ? ask_at_terminal : Consent::Ask{});
}

doctor::Inputs gather_inputs(const DoctorOrder& order, Consent* consent, SettingsReader& settings) {
  doctor::Inputs inputs;
  std::vector<Cluster>& clusters = inputs.clusters;
  if (order.examines_context) {
    try {
      clusters.push_back(load_cluster(settings, order.provider).value());
    } catch (const Error& error) {
      clusters.push_back(doctor::unreadable_input("kubeconfig", error));
    }
  }
  doctor::gather_paths(order.paths, settings.files().deadline(), inputs);
  if (order.lists_from_outside) {
    doctor::gather_through_context(settings, order.space, consent, inputs);
  } else if (order.in_cluster) {
    doctor::gather_in_cluster(settings, order.space, inputs);
  }
  for (Cluster& cluster : clusters) {
    const std::string& space = cluster.secret_namespace;
    if (!order.space.empty() && !space.empty() && space != order.space) {
      add_diagnostic(
          cluster, Severity::kFault,
          fmt::format("Argo CD will not see this Secret: it is in the namespace {}", space),
          fmt::format("put it in {}", order.space),
          find_placeholder(space).value_or(Placeholder{}).topic);
    }
  }
  doctor::check_rivals(clusters);
  return inputs;
}

std::size_t evidence_for(const Provider& provider, const Settings& settings) {
  constexpr std::size_t kFlagWeight = 100;  // typed for this very run
  const bool variables_tell = provider.telltale == nullptr || settings.peek(*provider.telltale);
  std::size_t evidence = 0;
  for (const Setting* setting : provider.settings) {
    const Value value = settings.peek(*setting);
    if (value && value.source.starts_with("-")) {
      evidence += kFlagWeight;
    } else if (variables_tell && value && contains(value.source, "_")) {  // unlike HOME and PATH
      ++evidence;
    }
  }
  return evidence;
}

// The cloud that the flags and variables speak of most. Throws 1 when none stands out.
const Provider& likely_provider(const Settings& settings) {
  const Provider* best = nullptr;
  std::size_t most = 0;
  for (const Provider* provider : clouds()) {
    const std::size_t evidence = evidence_for(*provider, settings);
    if (evidence >= most) {
      best = evidence > most ? provider : nullptr;
      most = evidence;
    }
  }
  if (best == nullptr) {
    fail({.code = Exit::kUsage,
          .message = "no login to examine was given or found in the environment",
          .help = "give a cluster Secret's file, --context, --in-cluster, or one of " +
                  list_clouds(" and ")});
  }
  return *best;
}

// From outside, this machine's variables, files and programs say nothing about the pods'.
Depth usual_depth(const DoctorOrder& order, bool is_pointed_at) {
  if (order.lists_from_outside) {
    return Depth::kLint;
  }
  return is_pointed_at || order.has_admin ? Depth::kConnect : Depth::kOffline;
}

doctor::Plan plan_doctor_run(const DoctorOrder& order, bool is_pointed_at,
                             const std::vector<Cluster>& clusters, Invocation& invocation) {
  SettingsReader& own = invocation.settings;
  doctor::Plan plan = doctor::make_plan(order.depth.value_or(usual_depth(order, is_pointed_at)),
                                        own, invocation.deadline);
  plan.provider = is_pointed_at ? order.provider : nullptr;
  plan.for_argocd = !order.examines_context;
  plan.is_outside = order.lists_from_outside;
  plan.notice = order.notice;
  plan.policy = order.policy;
  if (plan.depth != Depth::kLint && !order.lists_from_outside) {
    plan.programs = doctor::look_up_programs(clusters, own);
  }
  if (order.has_admin) {
    plan.admin = std::make_shared<AdminContexts>(own, plan.cluster_route);
  }
  plan.compared = doctor::program_to_compare(own, clusters);
  if (clusters.empty() && plan.provider == nullptr) {
    add_env_files(own);
    plan.provider = &likely_provider(own);
  }
  return plan;
}

// If we are in a pod at all, it may be another cluster's.
void set_aside_own_cluster(std::vector<Cluster>& clusters) {
  for (Cluster& cluster : clusters) {
    if (cluster.is_in_cluster()) {
      cluster.out_of_sight = {.message = "Argo CD logs in to its own cluster as its pods",
                              .help = "run doctor in one of its pods"};
    }
  }
}

std::string doctor_report(const DoctorOrder& order, bool one, Depth depth,
                          std::span<const doctor::Examination> results, std::size_t passed_over) {
  if (order.output == "json") {
    return doctor::report_json(results, depth, passed_over);
  }

  doctor::Page page = doctor::Page::for_stdout();
  if (one) {
    doctor::report_one(results.front(), page);
  } else {
    doctor::report_fleet(results, depth, passed_over, page);
  }
  if (order.lists_from_outside && depth == Depth::kLint) {
    page.line({},
              "Only the Secrets were checked: --connect also logs in, as this machine and not as "
              "Argo CD.",
              Colour::kDim);
  }
  return page.text();
}

Exit run_doctor(Invocation& invocation) {
  SettingsReader& own = invocation.settings;
  apply_timeout(own, invocation.deadline);
  const DoctorOrder order = read_order(invocation.words, own);

  const std::unique_ptr<Consent> consent = consent_for(order, own);
  auto [clusters, passed_over, list_applications, add_saved_copies] =
      gather_inputs(order, consent.get(), own);
  const bool is_pointed_at = points_at_clusters(order, clusters);
  choose_clusters(order, clusters);
  const bool one = is_pointed_at && clusters.size() <= 1;
  doctor::Plan plan = plan_doctor_run(order, is_pointed_at, clusters, invocation);
  plan.consent = consent.get();
  if (list_applications && plan.depth == Depth::kConnect) {
    plan.applications = list_applications();
  }
  if (order.lists_from_outside && plan.depth == Depth::kConnect) {
    set_aside_own_cluster(clusters);
  }
  const bool wants_metrics = order.output == "prometheus" || !order.push_url.empty();
  if (add_saved_copies && (wants_metrics || order.policy)) {
    add_saved_copies(clusters);
  }

  std::vector<doctor::Examination> results =
      one ? std::vector{doctor::examine(clusters.empty() ? nullptr : clusters.data(), plan)}
          : doctor::examine_fleet(clusters, plan, order.jobs);
  if (order.strict) {
    std::ranges::for_each(results, &doctor::Examination::promote_warnings);
  }

  std::string metrics;
  if (wants_metrics) {
    metrics = doctor::report_metrics(results, clusters, plan.depth);
  }
  print(order.output == "prometheus" ? metrics
                                     : doctor_report(order, one, plan.depth, results, passed_over));
  if (order.push_url.empty()) {
    return doctor::first_failure(results);
  }
  // The alerts tell of the clusters, so a Job that fails means that they have no figures.
  doctor::push_metrics(metrics, order.push_url, own);
  return Exit::kOk;
}

Exit run_explain(Invocation& invocation) {
  doctor::Page page = doctor::Page::for_stdout();
  if (invocation.words.empty()) {
    doctor::list_exit_codes(page);
  } else {
    const std::string words = join(invocation.words, " ");
    doctor::explain(words == "-"
                        ? read_text_input("-", {"the message", Exit::kInvalid}, invocation.deadline)
                        : words,
                    page);
  }
  print(page.text());
  return Exit::kOk;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .operands = "[PROVIDER] [FILE...]",
          .summary = "Check a login step by step, and say what is wrong and how to fix it",
          .examples =
              "argocd-k8s-auth doctor cluster-secret.yaml\n"
              "argocd-k8s-auth doctor --in-cluster --cluster aks-prod\n"
              "argocd-k8s-auth doctor --in-cluster --connect\n"
              "argocd-k8s-auth doctor --in-cluster --context hub --selector env=prod\n"
              "argocd-k8s-auth doctor --in-cluster --compare /usr/local/bin/argocd-k8s-auth\n"
              "argocd-k8s-auth doctor --lint --policy policy.yaml clusters/\n"
              "argocd-k8s-auth doctor aws --cluster-name prod\n",
          .settings = doctor_settings,
          .run = run_doctor};
}

Command explain_command() {
  return {.name = "explain",
          .operands = "[CODE | MESSAGE | -]",
          .summary = "Say what an exit code, a provider's code or a client's message means",
          .examples =
              "argocd-k8s-auth explain 27\n"
              "argocd-k8s-auth explain AADSTS700213\n"
              "argocd-k8s-auth explain 'executable argocd-k8s-auth failed with exit code 23'\n",
          .run = run_explain};
}

}  // namespace k8s_auth::cli
