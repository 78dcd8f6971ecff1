#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/output.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/cluster/order.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/kube/own_context.h"
#include "k8s_auth/kube/rbac.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/trust/settings.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

using cluster::Verb;

constexpr std::string_view kClusterOperands =
    "list|migrate|rollback|retire|add [NAME...] [-- LOGIN...]";
constexpr std::string_view kForAdding = "Only for `cluster add`, as in `argocd cluster add`";

constexpr Setting kApply{.flag = "apply",
                         .help = "carry out the plan; without it, nothing changes",
                         .kind = Kind::kSwitch};
constexpr Setting kPlanFolder{
    .flag = "out", .help = "write the plan's files into DIR/NAME/", .kind = Kind::kPath};
constexpr Setting kHubNamespace{.flag = "argocd-namespace",
                                .help = "Argo CD's namespace (default: the context's, or argocd)",
                                .check = check_namespace,
                                .letter = 'n'};
constexpr Setting kEitherNamespace{.flag = "namespace",
                                   .help = "the same; but for add, a namespace to manage",
                                   .kind = Kind::kTexts,
                                   .check = generate::check_namespaces};
constexpr Setting kFleetSelector{.flag = "selector",
                                 .help = "only the Secrets with these labels, as in env=prod",
                                 .kind = Kind::kTexts};
constexpr Setting kPlanOutput{.flag = "output",
                              .help = "the form of the report",
                              .fallback = "text",
                              .choices = "text|json",
                              .letter = 'o'};
constexpr Setting kRefreshWait{.flag = "wait",
                               .help = "how long Argo CD has to refresh an application",
                               .kind = Kind::kDuration,
                               .fallback = "2m",
                               .check = check_positive_duration};
constexpr Setting kPlanJobs{.flag = "jobs",
                            .help = "work on at most this many clusters at a time",
                            .fallback = "16",
                            .check = doctor::check_jobs,
                            .letter = 'j'};

constexpr Setting for_adding(std::string_view flag, std::string_view help, Kind kind = Kind::kId,
                             std::string_view (*check)(std::string_view) = nullptr) {
  return {.flag = flag, .help = help, .group = kForAdding, .kind = kind, .check = check};
}

// `generate secret` has flags of these names, and checks them.
constexpr auto kPassedToSecret = std::to_array<Setting>({
    for_adding("name", "the cluster's name in Argo CD (default: the context's)", Kind::kText),
    for_adding("project", "the Argo CD project that owns the cluster"),
    for_adding("label", "a label, as KEY=VALUE", Kind::kTexts),
    for_adding("annotation", "an annotation, as KEY=VALUE", Kind::kTexts),
    for_adding("shard", "the controller replica that manages the cluster"),
    for_adding("cluster-resources", "with --namespace, manage cluster-wide resources too",
               Kind::kSwitch),
    for_adding("proxy-url", "the proxy through which Argo CD reaches the cluster", Kind::kUrl),
});
constexpr Setting kUpsert =
    for_adding("upsert", "replace the Secret that Argo CD has for this cluster", Kind::kSwitch);
constexpr Setting kRightsOf =
    for_adding("service-account", "give the rights of this account, and not all rights", Kind::kId,
               check_resource_name);
constexpr Setting kRightsOfSpace =
    for_adding("system-namespace", "that account's namespace (default: kube-system)", Kind::kId,
               check_namespace);
constexpr Setting kOwnCluster =
    for_adding("in-cluster", "it is Argo CD's own cluster", Kind::kSwitch);
constexpr Setting kEndpoint{.flag = "cluster-endpoint",
                            .help = "where the server's address comes from",
                            .group = kForAdding,
                            .fallback = "kubeconfig",
                            .choices = "kubeconfig|kube-public|internal"};
constexpr Setting kNoCompression =
    for_adding("disable-compression", "have Argo CD ask for no gzip", Kind::kSwitch);
constexpr Setting kYes{.flag = "yes",
                       .help = "has no effect, since no question is asked",
                       .group = kForAdding,
                       .kind = Kind::kSwitch,
                       .letter = 'y'};

// Each is short for some words of a login after --.
constexpr auto kLoginShorthands = std::to_array<std::pair<Setting, std::string_view>>({
    {for_adding("exec-command-args", "one word of the login", Kind::kTexts), ""},
    {for_adding("aws-cluster-name", "short for -- aws --cluster-name"), "--cluster-name"},
    {for_adding("aws-role-arn", "that login's --role-arn"), "--role-arn"},
    {for_adding("aws-profile", "that login's --profile"), "--profile"},
    {for_adding("exec-command-env", "a variable for the login, as NAME=VALUE", Kind::kTexts),
     "--exec-env"},
});

SettingList cluster_settings() {
  SettingList list{&kApply,
                   &kPlanFolder,
                   &kContext,
                   &kKubeconfig,
                   &kHubNamespace,
                   &kEitherNamespace,
                   &kFleetSelector,
                   &kAdminContext,
                   &kAdminKubeconfig,
                   &kPlanOutput,
                   &kRefreshWait,
                   &kPlanJobs,
                   &generate::kExecCommand,
                   &kTimeout,
                   &kCaFile,
                   &kServiceAccountDir};
  append_settings(list, trust::kApiServerSettings);
  list.insert(list.end(), {&trust::kDiscoveryUrl, &trust::kIssuerCaFile});
  for (const Setting& each : kPassedToSecret) {
    list.push_back(&each);
  }
  list.insert(list.end(), {&kUpsert, &kRightsOf, &kRightsOfSpace, &kOwnCluster, &kEndpoint,
                           &kNoCompression, &kYes});
  for (const auto& [setting, flag] : kLoginShorthands) {
    list.push_back(&setting);
  }
  return list;
}

Verb read_verb(std::span<const std::string> words) {
  constexpr std::array<std::string_view, 5> kVerbs{"list", "add", "migrate", "rollback", "retire"};
  const std::string word = words.empty() ? "" : words.front();
  const auto* found = std::ranges::find(kVerbs, word);
  const auto meant = likely_meant(word, kVerbs);
  refuse_usage_if(found == kVerbs.end(),
                  fmt::format("usage: {} cluster {}", kProgramName, kClusterOperands),
                  meant ? fmt::format("did you mean {}?", *meant) : "");
  return static_cast<Verb>(found - kVerbs.begin());
}

// The typed flags among `wanted`, each with a space before it.
std::string typed_again(const Settings& settings, SettingTable wanted) {
  std::string text;
  for (const Assignment& flag : typed_flags(settings).assignments) {
    if (const Setting* setting = setting_for_flag(wanted, flag.name)) {
      const std::string name = setting == &kHubNamespace ? "-n" : "--" + flag.name;
      text += fmt::format(" {}{}{}", name, setting->kind == Kind::kSwitch ? "=" : " ",
                          shell_quote(shown_value(*setting, flag.value)));
    }
  }
  return text;
}

void read_addition(SettingsReader& settings, cluster::Order& order) {
  refuse_usage_if(order.names.size() != 1, "cluster add takes one context of your kubeconfig",
                  "`kubectl config get-contexts` lists them");
  refuse_usage_if(!order.selector.empty() || settings.peek(kAdminContext),
                  "cluster add acts with the context that it is given, and takes neither "
                  "--selector nor --admin-context");
  const Value account = settings.get(kRightsOf);
  const Value account_space = settings.get(kRightsOfSpace);
  SettingList repeated = cluster_settings();
  std::erase_if(repeated, [](const Setting* each) {
    return each == &kApply || each->flag.starts_with("exec-command-");
  });
  cluster::Addition& addition = order.addition = {
      .context = order.names.front(),
      .command_line =
          fmt::format("{} cluster add {}{}", kProgramName, shell_quote(order.names.front()),
                      typed_again(settings, repeated)),
      .endpoint = settings.is_on(kOwnCluster) ? "internal" : settings.get(kEndpoint).text,
      .rights_of =
          account ? fmt::format("{}{}:{}", rbac::kAccountPrefix,
                                account_space ? account_space.text : "kube-system", account.text)
                  : "",
      .may_replace = settings.is_on(kUpsert),
      .disables_compression = settings.is_on(kNoCompression)};
  for (const Setting& each : kPassedToSecret) {
    for (const Value& value : settings.all(each)) {
      addition.secret_flags.push_back({std::string{each.flag}, value.text});
    }
  }
  for (const Value& value : settings.all(kEitherNamespace)) {
    for (const std::string_view name : split(value.text, ',')) {
      addition.namespaces.emplace_back(trim(name));
    }
  }
  if (!addition.namespaces.empty()) {
    addition.secret_flags.push_back(
        {std::string{generate::kNamespaces.flag}, join(addition.namespaces, ",")});
  }
  for (const auto& [setting, flag] : kLoginShorthands) {
    for (const Value& value : settings.all(setting)) {
      if (order.login.empty() && setting.flag.starts_with("aws-")) {
        order.login.emplace_back("aws");
      }
      order.login.push_back(flag.empty() ? value.text : fmt::format("{}={}", flag, value.text));
    }
  }
}

void check_order(const cluster::Order& order, const Settings& settings) {
  const bool is_undoing = order.verb == Verb::kRollback || order.verb == Verb::kRetire;
  refuse_usage_if(is_undoing && order.names.empty() && order.selector.empty(),
                  "name the clusters, or give --selector",
                  fmt::format("`{}` shows them", order.advice("list")));
  refuse_usage_if(order.verb == Verb::kList && (order.applies || order.write_file),
                  "cluster list has no plan to apply or to write");
  for (const Setting* each : cluster_settings()) {
    refuse_usage_if(order.verb != Verb::kAdd && each->group == kForAdding && settings.peek(*each),
                    fmt::format("--{} is only for `cluster add`", each->flag));
  }
  for (const Setting* each : trust::kApiServerSettings) {
    refuse_usage_if(order.names.size() != 1 && settings.peek(*each),
                    fmt::format("--{} tells of one cluster, so name just that one", each->flag));
  }
  if (order.login.empty()) {
    return;
  }
  refuse_usage_if(is_undoing || order.verb == Verb::kList, "only migrate and add take a login");
  refuse_usage_if(std::ranges::count(clouds(), order.login.front(), &Provider::command) == 0,
                  "the login must start with " + list_clouds(" or "));
  // Whoever may add a cluster to Argo CD could otherwise have that login's token sent to them.
  refuse_usage_if(order.names.empty(), "a login after -- is only for clusters that you name",
                  "give their names before --");
}

cluster::Order read_cluster_order(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  const std::span<const std::string> words = invocation.words;
  const auto own_words = words.first(words.size() - invocation.words_after_dashes);
  cluster::Order order{
      .verb = read_verb(own_words),
      .names = {own_words.begin() + 1, own_words.end()},
      .space = settings.get(kHubNamespace).text,
      .login = {own_words.end(), words.end()},
      .command = settings.get(generate::kExecCommand).text,
      .applies = settings.is_on(kApply),
      .wants_json = settings.get(kPlanOutput).text == "json",
      .patience = settings.duration(kRefreshWait),
      .jobs = static_cast<std::size_t>(parse_integer(settings.get(kPlanJobs).text).value_or(1))};
  for (const Value& selector : settings.all(kFleetSelector)) {
    std::ranges::move(parse_selector(selector.text, selector.source),
                      std::back_inserter(order.selector));
  }
  SettingList to_hub{&kKubeconfig, &kContext, &kHubNamespace, &kAdminContext, &kAdminKubeconfig};
  if (order.verb == Verb::kAdd) {
    read_addition(settings, order);
  } else if (order.space.empty()) {
    order.space = settings.get(kEitherNamespace).text;
    to_hub.push_back(&kEitherNamespace);
  }
  order.hub_flags = typed_again(settings, to_hub);
  order.context_flags = typed_again(settings, std::array{&kKubeconfig, &kContext});
  order.api_server = trust::read_api_server(settings);
  if (const Value folder = settings.get(kPlanFolder)) {
    order.folder = trim_end(folder.text, "/");
    order.write_file = [&settings](const std::string& path, const std::string& text) {
      make_folders(parent_folder(path));
      write_manifest_file(path, text, settings);
    };
  }
  check_order(order, settings);
  settings.raise_faults();
  return order;
}

Exit run_cluster(Invocation& invocation) {
  apply_timeout(invocation.settings, invocation.deadline);
  return cluster::carry_out(read_cluster_order(invocation), invocation.settings);
}

}  // namespace

Command cluster_command() {
  return {.name = "cluster",
          .operands = kClusterOperands,
          .summary = "Move Argo CD's clusters off stored credentials, with a way back",
          .examples =
              "argocd-k8s-auth cluster list --context hub\n"
              "argocd-k8s-auth cluster migrate prod --context hub --out plan\n"
              "argocd-k8s-auth cluster migrate prod --context hub --apply\n"
              "argocd-k8s-auth cluster retire prod --context hub --apply\n"
              "argocd-k8s-auth cluster add staging --context hub --apply\n",
          .settings = cluster_settings,
          .run = run_cluster};
}

}  // namespace k8s_auth::cli
