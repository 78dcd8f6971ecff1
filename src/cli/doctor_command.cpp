#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/files.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/doctor/inputs.h"
#include "k8s_auth/doctor/report.h"
#include "k8s_auth/doctor/rivals.h"
#include "k8s_auth/doctor/variables.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/equivalent.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/cluster_rules.h"
#include "k8s_auth/settings/cluster_secret.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::cli {
namespace {

using doctor::Depth;

constexpr Setting kDoctorLint{.flag = "lint",
                              .help = "check only what the files themselves show, for Git and CI",
                              .kind = Kind::kSwitch};
constexpr Setting kDoctorOffline{
    .flag = "offline", .help = "make no request and run no helper program", .kind = Kind::kSwitch};
constexpr Setting kDoctorConnect{.flag = "connect",
                                 .help = "log in to every cluster of a fleet, trusting its Secret",
                                 .kind = Kind::kSwitch};
constexpr Setting kDoctorStrict{
    .flag = "strict", .help = "let a warning fail too, with exit 22", .kind = Kind::kSwitch};
constexpr Setting kDoctorInCluster{
    .flag = "in-cluster",
    .help = "list the cluster Secrets with the pod's service account",
    .kind = Kind::kSwitch};
constexpr Setting kDoctorNamespace{
    .flag = "namespace",
    .help = "Argo CD's namespace (default: the pod's); a Secret for another fails",
    .letter = 'n'};
constexpr Setting kDoctorOutput{.flag = "output",
                                .help = "the form of the report",
                                .fallback = "text",
                                .choices = "text|json",
                                .letter = 'o'};

SettingList doctor_settings() {
  SettingList list{&kDoctorLint,      &kDoctorOffline,   &kDoctorConnect,     &kDoctorStrict,
                   &kDoctorInCluster, &kDoctorNamespace, &kServiceAccountDir, &kDoctorOutput};
  SettingList of_logins = k8s_auth::settings_of(nullptr);
  std::erase_if(of_logins, [](const Setting* setting) {
    return std::ranges::count(kOutputSettings, setting) > 0;  // no token is printed
  });
  append_settings(list, of_logins);
  return list;
}

// What the command line asks for.
struct DoctorOrder {
  const Provider* provider = nullptr;
  std::vector<std::string> paths;
  bool in_cluster = false;
  std::string space;
  std::string wanted;
  bool from_kubeconfig = false;
  std::optional<Depth> depth;
  bool strict = false;
  bool json = false;

  [[nodiscard]] bool has_secrets() const { return in_cluster || !paths.empty(); }
};

void refuse_doctor_usage(bool wrong, std::string message, std::string help) {
  if (wrong) {
    fail({.code = Exit::kUsage, .message = std::move(message), .help = std::move(help)});
  }
}

std::optional<Depth> read_depth(SettingsReader& settings) {
  const bool lint = settings.is_on(kDoctorLint);
  const bool offline = settings.is_on(kDoctorOffline);
  const bool connect = settings.is_on(kDoctorConnect);
  refuse_doctor_usage(connect && (lint || offline), "--connect cannot go with --lint or --offline",
                      "choose one of them");
  refuse_doctor_usage(offline && settings.is_on(kDoctorInCluster),
                      "--offline makes no request, and --in-cluster has to list the Secrets",
                      "leave out --offline: without --connect, the listing is the only request");
  if (lint) {
    return Depth::kLint;
  }
  if (offline) {
    return Depth::kOffline;
  }
  return connect ? std::optional{Depth::kConnect} : std::nullopt;
}

DoctorOrder read_order(const std::vector<std::string>& words, SettingsReader& settings) {
  DoctorOrder order{.paths = words,
                    .in_cluster = settings.is_on(kDoctorInCluster),
                    .space = settings.get(kDoctorNamespace).text,
                    .wanted = settings.get(kCluster).text,
                    .depth = read_depth(settings),
                    .strict = settings.is_on(kDoctorStrict),
                    .json = settings.get(kDoctorOutput).text == "json"};
  if (!words.empty()) {
    order.provider = find_provider(words.front());
  }
  if (order.provider != nullptr) {
    order.paths.erase(order.paths.begin());
  }
  for (const Value& path : settings.all(kClusterSecret)) {
    order.paths.push_back(path.text);
  }
  order.from_kubeconfig = (settings.peek(kKubeconfig) || settings.peek(kContext)) &&
                          (order.provider == nullptr || !order.provider->reads_kubeconfig_itself);
  refuse_doctor_usage(order.from_kubeconfig && order.has_secrets(),
                      "a kubeconfig and cluster Secrets cannot be examined together",
                      "give one or the other");
  refuse_doctor_usage(order.depth == Depth::kLint && !order.from_kubeconfig && !order.has_secrets(),
                      "--lint needs something to read", "give files or a folder");
  refuse_doctor_usage(!order.wanted.empty() && !order.has_secrets(),
                      "--cluster chooses among cluster Secrets, and none was given",
                      "give files, a folder or --in-cluster");
  settings.raise_faults();
  return order;
}

doctor::Inputs gather_inputs(const DoctorOrder& order, SettingsReader& settings) {
  doctor::Inputs inputs;
  std::vector<Cluster>& clusters = inputs.clusters;
  if (order.from_kubeconfig) {
    try {
      clusters.push_back(load_cluster(settings, order.provider).value());
    } catch (const Error& error) {
      clusters.push_back(doctor::unreadable_input("kubeconfig", error));
    }
  }
  for (const std::string& path : order.paths) {
    doctor::gather_path(path, settings.files().deadline(), inputs);
  }
  if (order.in_cluster) {
    doctor::gather_in_cluster(settings, order.space, clusters);
  }
  for (Cluster& cluster : clusters) {
    const std::string& space = cluster.secret_namespace;
    if (!order.space.empty() && !space.empty() && space != order.space) {
      add_diagnostic(
          cluster, Severity::kFault,
          fmt::format("Argo CD will not see this Secret: it is in the namespace {}", space),
          fmt::format("put it in {}", order.space));
    }
  }
  doctor::check_rivals(clusters);
  return inputs;
}

// Only someone who points at one cluster is taken to trust it.
bool names_one_cluster(const DoctorOrder& order, const std::vector<Cluster>& clusters) {
  return !order.wanted.empty() ||
         (clusters.size() <= 1 && !order.in_cluster && order.paths.size() <= 1 &&
          std::ranges::none_of(order.paths, is_folder));
}

void choose_clusters(const DoctorOrder& order, bool one, std::vector<Cluster>& clusters) {
  const auto is_wanted = [&](const Cluster& cluster) {
    return is_cluster_named(cluster, order.wanted);
  };
  const auto unreadable = std::ranges::find_if(clusters, &Cluster::unreadable);
  if (!order.wanted.empty() && !clusters.empty()) {
    if (std::ranges::none_of(clusters, is_wanted) && unreadable != clusters.end() &&
        unreadable->secret_name.empty()) {
      clusters = {Cluster{*unreadable}};  // the input that may have held it
    } else {
      clusters = {select_cluster(std::move(clusters), order.wanted, "the input")};
    }
  } else if (!one && order.provider != nullptr) {
    std::erase_if(clusters, [&](const Cluster& cluster) {
      return !cluster.unreadable &&
             (!cluster.exec || counterpart_of(*cluster.exec) != order.provider);
    });
  }
  if (clusters.empty() && order.has_secrets()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("found no cluster Secret{}{}", order.provider ? " for " : "",
                                 order.provider ? order.provider->command : ""),
          .help = fmt::format(
              "Argo CD's have the label {}=cluster; {}", kSecretTypeLabel,
              order.in_cluster ? "check --namespace" : "for a kubeconfig, use --kubeconfig")});
  }
}

Exit run_doctor(Invocation& invocation) {
  SettingsReader& own = invocation.settings;
  apply_timeout(own, invocation.deadline);
  const DoctorOrder order = read_order(invocation.words, own);

  auto [clusters, passed_over] = gather_inputs(order, own);
  const bool one = names_one_cluster(order, clusters);
  choose_clusters(order, one, clusters);

  doctor::Plan plan = doctor::make_plan(
      order.depth.value_or(one ? Depth::kConnect : Depth::kOffline), own, invocation.deadline);
  plan.provider = one ? order.provider : nullptr;
  plan.for_argocd = !order.from_kubeconfig;
  plan.strict = order.strict;
  if (plan.depth != Depth::kLint) {
    plan.programs = doctor::look_up_programs(clusters, own);
  }
  if (clusters.empty() && plan.provider == nullptr) {
    add_env_files(own);
    plan.provider = &doctor::likely_provider(own);
  }

  std::vector<doctor::Examination> results;
  if (one) {
    doctor::SharedExchanges exchanges;
    results.push_back(
        doctor::examine(clusters.empty() ? nullptr : clusters.data(), plan, exchanges));
  } else {
    results = doctor::examine_fleet(clusters, plan);
  }

  doctor::Page page = doctor::Page::for_stdout();
  if (order.json) {
    print(doctor::report_json(results, plan.depth, passed_over));
  } else if (one) {
    doctor::report_one(results.front(), page);
  } else {
    doctor::report_fleet(results, plan.depth, passed_over, page);
  }
  print(page.text());
  return doctor::first_failure(results);
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .operands = "[PROVIDER] [FILE...]",
          .summary = "Walk a login step by step, and say what is wrong and how to mend it",
          .examples =
              "argocd-k8s-auth doctor cluster-secret.yaml\n"
              "argocd-k8s-auth doctor --in-cluster --cluster aks-prod\n"
              "argocd-k8s-auth doctor --in-cluster --connect\n"
              "argocd-k8s-auth doctor --lint clusters/\n"
              "argocd-k8s-auth doctor aws --cluster-name prod\n",
          .settings = doctor_settings,
          .run = run_doctor};
}

}  // namespace k8s_auth::cli
