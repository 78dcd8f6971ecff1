#include "cli/doctor_order.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/doctor/checks/expiry.h"
#include "k8s_auth/doctor/compare/compared_program.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/doctor/report/metrics.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/providers.h"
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

void refuse_doctor_usage(bool wrong, std::string message, std::string help) {
  if (wrong) {
    fail({.code = Exit::kUsage, .message = std::move(message), .help = std::move(help)});
  }
}

std::optional<Depth> read_depth(SettingsReader& settings) {
  const bool lint = settings.is_on(kDoctorLint);
  const bool offline = settings.is_on(kDoctorOffline);
  const bool compare = static_cast<bool>(settings.peek(doctor::kCompare));
  const bool connect = settings.is_on(kDoctorConnect) || compare;
  refuse_doctor_usage(connect && (lint || offline),
                      fmt::format("--{} logs in, so it cannot go with --lint or --offline",
                                  compare ? doctor::kCompare.flag : kDoctorConnect.flag),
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

}  // namespace

SettingList doctor_settings() {
  SettingList list{
      &kDoctorLint,      &kDoctorOffline,         &kDoctorConnect,     &kDoctorStrict,
      &kDoctorInCluster, &kDoctorNamespace,       &kServiceAccountDir, &kDoctorSelector,
      &kDoctorCluster,   &doctor::kExpiresWithin, &kDoctorOutput,      &kDoctorPush,
      &doctor::kCompare, &doctor::kJobs};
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
  refuse_doctor_usage(has_context && !order.paths.empty(),
                      "a kubeconfig and cluster Secrets cannot be examined together",
                      "give one or the other");
  refuse_doctor_usage(order.depth == Depth::kLint && !has_context && !order.has_secrets(),
                      "--lint needs something to read", "give files or a folder");
  refuse_doctor_usage((!order.wanted.empty() || !order.selector.empty()) && !order.has_secrets(),
                      fmt::format("--{} chooses among cluster Secrets, and none was given",
                                  order.wanted.empty() ? kDoctorSelector.flag : kCluster.flag),
                      "give files, a folder or --in-cluster");
  refuse_doctor_usage(order.depth == Depth::kOffline && !order.push_url.empty(),
                      "--offline makes no request, and --push-to is one", "choose one of them");
  settings.raise_faults();
  return order;
}

}  // namespace k8s_auth::cli
