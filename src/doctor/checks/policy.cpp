#include "k8s_auth/doctor/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "doctor/checks/checks.h"
#include "doctor/policy/choices.h"
#include "doctor/policy/patterns.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/doctor/stored.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::doctor {
namespace {

using Patterns = std::vector<std::string>;

bool allows(const Patterns& patterns, std::string_view text) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return matches_pattern(pattern, text); });
}

std::string allowed_note(const Patterns& patterns) {
  return "the policy allows " + (patterns.empty() ? "none" : quote_outside(join(patterns, ", ")));
}

// A proxy's address needs no scheme, and a flag may stand before it.
bool holds_password_in_url(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  text.remove_prefix(scheme_end == std::string_view::npos ? 0 : scheme_end + 3);
  const std::size_t at = text.substr(0, text.find_first_of("/?#")).rfind('@');
  return at != std::string_view::npos &&
         (scheme_end != std::string_view::npos || contains(text.substr(0, at), ":"));
}

// They open a proxy and not the cluster, so `stored_credentials` leaves them out.
std::vector<std::string> passwords_in_urls(const Cluster& cluster) {
  std::vector<std::string> fields;
  const auto look_at = [&](std::string field, std::string_view text) {
    if (holds_password_in_url(text)) {
      fields.push_back(std::move(field));
    }
  };
  look_at("proxyUrl", cluster.proxy_url);
  look_at("server", cluster.server);
  const ExecStanza stanza = cluster.exec.value_or(ExecStanza{});
  for (const Assignment& variable : stanza.environment) {
    if (contains(variable.value, "://") || to_lower(variable.name).ends_with("_proxy")) {
      look_at(shown_name(variable.name), variable.value);
    }
  }
  for (const std::string& argument : stanza.arguments) {
    if (contains(argument, "://")) {
      look_at("args", argument);
    }
  }
  return fields;
}

struct PolicyCheck {
  const Policy& policy;
  const Cluster& cluster;
  const Plan& plan;
  Step& step;

  void refuse(Diagnostic fault) const {
    fault.code = Exit::kInvalid;
    fault.origin = fault.origin.empty() ? cluster.place : fault.origin;
    step.diagnostics.push_back(std::move(fault));
  }

  void refuse_stored(std::string_view what, const std::string& copy, std::string help) const {
    refuse({.message = fmt::format("the policy forbids stored credentials, and {} holds {}",
                                   copy.empty() ? "the Secret" : copy, what),
            .help = std::move(help)});
  }

  void check_stored() const {
    const std::string remove_copy = "remove that copy, and replace the credential that it exposed";
    for (const StoredCredential& each : stored_credentials(cluster)) {
      std::string help = each.copy.empty() ? "remove it: Argo CD does not use it" : remove_copy;
      if (each.is_used) {
        help = "move to a login that stores nothing; `cluster migrate` does that on the hub";
      } else if (each.is_saved_for_rollback) {
        help = "once the new login has proved itself, run `cluster retire`";
      }
      refuse_stored(fmt::format("a {} in {}", each.kind, each.field), each.copy, std::move(help));
    }
    for (const std::string& field : passwords_in_urls(cluster)) {
      refuse_stored("a password in the URL in " + field, "",
                    "take it out; the pods' own HTTPS_PROXY can hold a proxy's password");
    }
    for (const SecretCopy& copy : cluster.copies) {
      for (const std::string& field : passwords_in_urls(
               read_cluster_secret(parse_object_or_null(copy.manifest.reveal()), copy.place))) {
        refuse_stored("a password in the URL in " + field, copy.place, remove_copy);
      }
    }
  }

  [[nodiscard]] bool lists_command(const ExecStanza& stanza) const {
    return policy.commands && std::ranges::count(*policy.commands, stanza.command) > 0;
  }

  void check_command(const ExecStanza& stanza, const Patterns& commands) const {
    if (!lists_command(stanza)) {
      refuse({.message = fmt::format("the policy does not allow the command {}",
                                     shown_name(stanza.command)),
              .notes = {allowed_note(commands)},
              .help = "write `command` exactly as the policy has it under `commands`"});
    }
    for (const Assignment& variable : stanza.environment) {
      const Layer alone{.rank = Layer::Rank::kClusterEnvironment,
                        .assignments = {variable},
                        .from_cluster = true};
      if (Settings{}.with(alone).helper_environment().empty()) {
        refuse({.message = fmt::format("the policy limits `command`, and {} in `env` can make it "
                                       "run other code",
                                       shown_name(variable.name)),
                .help = "remove the variable; if it is needed, set it in Argo CD's pods"});
      }
    }
  }

  void check_servers(const Patterns& servers) const {
    // Through a proxy, any name can lead to any cluster.
    for (const auto& [field, url] :
         {std::pair{"server", cluster.server}, {"proxy", printable_url(cluster.proxy_url)}}) {
      if (!url.empty() && !allows(servers, url)) {
        refuse({.message = fmt::format("the project {} may not use the {} {}",
                                       shown_name(cluster.project), field, printable_url(url)),
                .notes = {allowed_note(servers)},
                .help = "use one that the policy lists under the project's `servers`"});
      }
    }
  }

  // Any program can be given our arguments, and a flag's value can look like a login's name.
  [[nodiscard]] const Provider* certain_login(const ExecStanza& stanza) const {
    const Provider* provider = counterpart_of(stanza);
    const bool is_certain =
        provider != nullptr && (stanza.command == kProgramName || lists_command(stanza)) &&
        (needs_translation(*provider, stanza) || stanza.arguments.front() == provider->command);
    return is_certain ? provider : nullptr;
  }

  // Nothing when the Secret does not tell.
  [[nodiscard]] std::optional<std::vector<Choice>> choices() const {
    if (cluster.is_in_cluster() && cluster.bearer_token.empty()) {
      return std::vector<Choice>{{.name = std::string{kPodsOwn}}};
    }
    if (!cluster.exec) {
      return std::vector<Choice>{};  // what it stores is its author's own
    }
    const Provider* provider = certain_login(*cluster.exec);
    try {
      return provider == nullptr ? std::nullopt
                                 : std::optional{choices_of(cluster, *provider, plan)};
    } catch (const Error&) {
      return std::nullopt;  // the settings step tells of it
    }
  }

  // An account in Argo CD's own namespace can be named in two ways.
  [[nodiscard]] bool allows_identity(const Patterns& identities, const std::string& name) const {
    const std::string brief = "service-account:";
    const std::string full = brief + cluster.secret_namespace + "/";
    return allows(identities, name) ||
           (name.starts_with(full) && allows(identities, brief + name.substr(full.size())));
  }

  void check_identities(const Patterns& identities) const {
    const std::string project = shown_name(cluster.project);
    const auto chosen = choices();
    if (!chosen) {
      if (std::ranges::count(identities, "*") == 0) {
        refuse({.message = fmt::format("the policy limits the identities of the project {}, and "
                                       "this command does not show whose it uses",
                                       project),
                .help = "run argocd-k8s-auth with valid `args` that start with the login's name; a "
                        "plugin that it replaces must be listed under `commands`"});
      }
      return;
    }
    std::set<std::string> seen;
    for (const Choice& choice : *chosen) {
      if (!seen.insert(choice.name).second || allows_identity(identities, choice.name)) {
        continue;
      }
      const bool is_pods = choice.name == kPodsOwn;
      refuse({.message = fmt::format(
                  "the project {} may not use {}", project,
                  is_pods ? "the identity of Argo CD's own pods" : '"' + choice.shown + '"'),
              .origin = choice.origin,
              .notes = {allowed_note(identities)},
              .help = is_pods ? "name an identity that the pods' variables cannot override, as "
                                "--identity-from and --role-arn do; or list `pod` in the policy"
                              : "remove it, or have it listed under the project's `identities`"});
    }
  }

  void check_project(const std::map<std::string, Policy::Project>& projects) const {
    const auto rules = projects.find(cluster.project);
    if (rules == projects.end()) {
      refuse({.message = fmt::format("the policy does not list the project {}, so it may have no "
                                     "cluster",
                                     shown_name(cluster.project)),
              .help = "correct `project`, or have it listed under `projects`"});
      return;
    }
    if (const auto& servers = rules->second.servers) {
      check_servers(*servers);
    }
    if (const auto& identities = rules->second.identities) {
      check_identities(*identities);
    }
  }
};

}  // namespace

void check_policy(Trial& trial, Step& step) {
  const Policy* policy = trial.plan.policy.get();
  const Cluster& cluster = trial.cluster.value();
  if (policy == nullptr || cluster.unreadable) {
    return;
  }
  const PolicyCheck check{*policy, cluster, trial.plan, step};
  // A value that is still to come can close its string, and add any field.
  if (policy->has_rules() &&
      (cluster.is_template || (cluster.out_of_sight && !cluster.is_in_cluster()))) {
    trial.result.is_not_checked = true;
    check.refuse(
        {.message = "the policy cannot be checked: the file does not show the Secret as "
                    "Argo CD will get it",
         .help = "render or decrypt it first, or leave it to `doctor --in-cluster --policy`"});
    return;
  }
  if (policy->commands && cluster.exec) {
    check.check_command(*cluster.exec, *policy->commands);
  }
  if (policy->projects && !cluster.project.empty()) {
    check.check_project(*policy->projects);
  }
  if (!step.diagnostics.empty() && trial.plan.depth == Depth::kConnect) {
    trial.known.has_login = trial.known.runs_no_plugin = false;
    trial.result.unchecked = "a login that the policy does not allow is not tried";
  }
  if (policy->forbids_stored_credentials) {
    check.check_stored();
  }
  step.summary = step.diagnostics.empty() ? "the Secret keeps to the policy" : "";
}

}  // namespace k8s_auth::doctor
