#include "cli/doctor_order.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/doctor/checks/expiry.h"
#include "k8s_auth/doctor/compare/compared_program.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/doctor/report/report.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/kube/own_context.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

using doctor::Depth;

constexpr Setting kDoctorLint{.flag = "lint",
                              .help = "check only what the files themselves show, for Git and CI",
                              .kind = Kind::kSwitch};
constexpr Setting kDoctorOffline{
    .flag = "offline", .help = "make no request and run no helper program", .kind = Kind::kSwitch};
constexpr Setting kDoctorConnect{
    .flag = "connect",
    .help = "log in to every cluster, and trust the input with this machine's credentials",
    .kind = Kind::kSwitch};
constexpr Setting kDoctorStrict{
    .flag = "strict", .help = "let a warning fail too, with exit 22", .kind = Kind::kSwitch};
constexpr Setting kDoctorInCluster{
    .flag = "in-cluster",
    .help = "list the cluster Secrets with the pod's service account, or through --context",
    .kind = Kind::kSwitch};
constexpr Setting kDoctorNamespace{
    .flag = "namespace",
    .help =
        "Argo CD's namespace (default: the pod's or the context's); a Secret in another one fails",
    .letter = 'n'};
constexpr Setting kDoctorSelector{.flag = "selector",
                                  .help = "only the Secrets with these labels, as in env=prod",
                                  .kind = Kind::kTexts};
constexpr Setting kDoctorCluster = [] {
  Setting repeatable = kCluster;
  repeatable.help = "only this cluster, by its name or its server; may be repeated";
  repeatable.group = {};
  repeatable.kind = Kind::kTexts;
  return repeatable;
}();
constexpr Setting kDoctorPush{
    .flag = "push-to",
    .help = "send the metrics to a Pushgateway, and exit 0 once it has them",
    .kind = Kind::kUrl,
    .check = doctor::check_push_url};
constexpr Setting kDoctorOutput{.flag = "output",
                                .help = "the form of the report",
                                .fallback = "text",
                                .choices = "text|json|prometheus",
                                .letter = 'o'};

std::optional<Depth> read_depth(SettingsReader& settings) {
  const bool lint = settings.is_on(kDoctorLint);
  const bool offline = settings.is_on(kDoctorOffline);
  const bool compare = static_cast<bool>(settings.peek(doctor::kCompare));
  const bool connect = settings.is_on(kDoctorConnect) || compare;
  refuse_usage_if(connect && (lint || offline),
                  fmt::format("--{} logs in, so it cannot go with --lint or --offline",
                              compare ? doctor::kCompare.flag : kDoctorConnect.flag),
                  "choose one of them");
  refuse_usage_if(offline && settings.is_on(kDoctorInCluster),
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

// An input that does not show its labels may well match, so it stays.
void keep_selected(std::span<const LabelRequirement> selector, std::vector<Cluster>& clusters) {
  const std::size_t found = clusters.size();
  std::erase_if(clusters, [&](const Cluster& cluster) {
    return cluster.labels && !std::ranges::all_of(selector, [&](const LabelRequirement& each) {
             return each.is_met_by(*cluster.labels);
           });
  });
  if (clusters.empty() && found > 0) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("--selector matches no cluster Secret, out of {}", found),
          .help = "compare it with the Secrets' metadata.labels"});
  }
}

void keep_named(const DoctorOrder& order, std::vector<Cluster>& clusters) {
  const auto unreadable = std::ranges::find_if(clusters, [](const Cluster& cluster) {
    return cluster.unreadable && cluster.secret_name.empty();
  });
  std::vector<bool> kept(clusters.size());
  for (const std::string& name : order.wanted) {
    const auto is_named = [&](const Cluster& cluster) { return is_cluster_named(cluster, name); };
    const auto count = std::ranges::count_if(clusters, is_named);
    if (count > 1 || (count == 0 && unreadable == clusters.end())) {
      select_cluster(clusters, name, order.selector.empty() ? "the input" : "the selection");
    }
    // For lack of the cluster, the input that may have held it.
    const auto chosen = count == 0 ? unreadable : std::ranges::find_if(clusters, is_named);
    kept.at(static_cast<std::size_t>(chosen - clusters.begin())) = true;
  }
  std::vector<Cluster> named;
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    if (kept[index]) {
      named.push_back(std::move(clusters[index]));
    }
  }
  clusters = std::move(named);
}

}  // namespace

SettingList doctor_settings() {
  SettingList list{&kDoctorLint,      &kDoctorOffline,         &kDoctorConnect,
                   &kDoctorStrict,    &doctor::kPolicy,        &kDoctorInCluster,
                   &kDoctorNamespace, &kServiceAccountDir,     &kDoctorSelector,
                   &kDoctorCluster,   &doctor::kExpiresWithin, &kDoctorOutput,
                   &kDoctorPush,      &doctor::kCompare,       &doctor::kJobs,
                   &kAdminContext,    &kAdminKubeconfig};
  SettingList of_logins = k8s_auth::settings_of(nullptr);
  std::erase_if(of_logins, [](const Setting* setting) {
    return std::ranges::count(kOutputSettings, setting) > 0;  // no token is printed
  });
  append_settings(list, of_logins);
  return list;
}

DoctorOrder read_order(const std::vector<std::string>& words, SettingsReader& settings) {
  DoctorOrder order{
      .paths = words,
      .in_cluster = settings.is_on(kDoctorInCluster),
      .space = settings.get(kDoctorNamespace).text,
      .depth = read_depth(settings),
      .notice = doctor::parse_notice(settings.get(doctor::kExpiresWithin).text).value_or(Seconds{}),
      .jobs = static_cast<std::size_t>(parse_integer(settings.get(doctor::kJobs).text).value_or(1)),
      .strict = settings.is_on(kDoctorStrict),
      .output = settings.get(kDoctorOutput).text,
      .push_url = settings.get(kDoctorPush).text};
  if (!words.empty()) {
    order.provider = find_provider(words.front());
  }
  if (order.provider != nullptr) {
    order.paths.erase(order.paths.begin());
  }
  for (const Value& path : settings.all(kClusterSecret)) {
    order.paths.push_back(path.text);
  }
  for (const Value& name : settings.all(kDoctorCluster)) {
    order.wanted.push_back(name.text);
  }
  for (const Value& selector : settings.all(kDoctorSelector)) {
    std::ranges::move(parse_selector(selector.text, selector.source),
                      std::back_inserter(order.selector));
  }
  const bool has_context = (settings.peek(kKubeconfig) || settings.peek(kContext)) &&
                           (order.provider == nullptr || !order.provider->reads_kubeconfig_itself);
  order.lists_from_outside = has_context && order.in_cluster;
  order.examines_context = has_context && !order.in_cluster;
  refuse_usage_if(has_context && !order.paths.empty(),
                  "a kubeconfig and cluster Secrets cannot be examined together",
                  "give one or the other");
  refuse_usage_if(order.depth == Depth::kLint && !has_context && !order.has_secrets(),
                  "--lint needs something to read", "give files or a folder");
  refuse_usage_if((!order.wanted.empty() || !order.selector.empty()) && !order.has_secrets(),
                  fmt::format("--{} chooses among cluster Secrets, and none was given",
                              order.wanted.empty() ? kDoctorSelector.flag : kCluster.flag),
                  "give files, a folder or --in-cluster");
  refuse_usage_if(order.depth == Depth::kOffline && !order.push_url.empty(),
                  "--offline makes no request, and --push-to is one", "choose one of them");
  order.has_admin = AdminContexts::are_named(settings);
  refuse_usage_if(
      order.has_admin && order.depth.value_or(Depth::kConnect) != Depth::kConnect,
      "an administrator's context is for asking the cluster, which --lint and --offline never do",
      "choose one of them");
  refuse_usage_if(order.has_admin && order.lists_from_outside && !order.depth,
                  "an administrator's context explains refused logins, and from outside the "
                  "cluster none is tried",
                  "add --connect, to log in as this machine");
  refuse_usage_if(settings.peek(doctor::kPolicy).is_flag() && !order.has_secrets(),
                  "--policy is for cluster Secrets, and none was given",
                  "give files, a folder or --in-cluster");
  settings.raise_faults();
  order.policy = order.has_secrets() ? doctor::read_policy(settings) : nullptr;
  return order;
}

bool points_at_clusters(const DoctorOrder& order, const std::vector<Cluster>& clusters) {
  return !order.wanted.empty() ||
         (clusters.size() <= 1 && !order.in_cluster && order.paths.size() <= 1 &&
          std::ranges::none_of(order.paths, is_folder));
}

void choose_clusters(const DoctorOrder& order, std::vector<Cluster>& clusters) {
  const bool is_fleet = !points_at_clusters(order, clusters);
  keep_selected(order.selector, clusters);
  if (!order.wanted.empty() && !clusters.empty()) {
    keep_named(order, clusters);
  } else if (is_fleet && order.provider != nullptr) {
    std::erase_if(clusters, [&](const Cluster& cluster) {
      return !cluster.unreadable && !cluster.out_of_sight &&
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

}  // namespace k8s_auth::cli
