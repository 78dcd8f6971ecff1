#include "k8s_auth/doctor/checks/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "doctor/checks/checks.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/os/user_file.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

using Found = FoundProgram::Kind;

constexpr std::array<std::string_view, 3> kWorkstationFolders{
    "/Users/", "/opt/homebrew/", "/snap/"};  // any system: these are of a stanza's author

// The programs whose work one of our logins does without them.
constexpr auto kReplacedTools = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"aws", "aws"},
    {"aws-iam-authenticator", "aws"},
    {"az", "azure"},
    {"azd", "azure"},
    {"kubelogin", "azure"},
    {"gcloud", "gcp"},
    {"gke-gcloud-auth-plugin", "gcp"},
    {"vault", "vault"},
});

// A whole command line pasted into `command` may hold a secret.
std::string printable_command(const std::string& command) {
  return is_made_of(command, "-_./:\\") && !command.empty() ? command : "another command";
}

// With the word that says which login or plugin it is.
std::string what_runs(const ExecStanza& stanza) {
  std::string command = printable_command(stanza.command);
  if (runs_program(stanza, "kubectl") && !stanza.arguments.empty()) {
    return command + " " + shown_name(stanza.arguments.front());
  }
  const Provider* provider = provider_of(stanza);
  return provider == nullptr ? command : fmt::format("{} {}", command, provider->command);
}

bool is_this_binary(const std::string& path) {
  const std::string ours = running_binary();
  return is_same_file(path, ours) ||
         (k8s_auth::status_of(path).size == k8s_auth::status_of(ours).size &&
          read_bytes_if_present(path, 1024 * kMebibyte) ==
              read_bytes_if_present(ours, 1024 * kMebibyte));
}

Diagnostic no_login_named(const ExecStanza& stanza) {
  std::vector<std::string_view> logins;
  for (const Provider* provider : providers()) {
    logins.push_back(provider->command);
  }
  const auto likely =
      stanza.arguments.empty() ? std::nullopt : likely_meant(stanza.arguments.front(), logins);
  return {.code = Exit::kInvalid,
          .message = "`args` does not name a login",
          .help = likely ? fmt::format("did you mean \"{}\"?", *likely)
                         : fmt::format(R"(start `args` with "{}", each word a separate item)",
                                       list_clouds(R"(" or ")", R"(", ")"))};
}

// What the text of `command` shows.
void check_spelling(const ExecStanza& stanza, bool for_argocd, Step& step) {
  const std::string& command = stanza.command;
  const std::string program = program_name(command);
  if (is_our_name(program) && counterpart_of(stanza) == nullptr) {
    step.diagnostics.push_back(no_login_named(stanza));
  } else if (!is_our_name(program) && likely_meant(program, std::array{kProgramName})) {
    step.warn({.message = "`command` is " + printable_command(command),
               .help = fmt::format("did you mean {}?", kProgramName)});
  }
  const auto holds_it = [&](std::string_view folder) { return command.starts_with(folder); };
  if (for_argocd && (std::ranges::any_of(kWorkstationFolders, holds_it) ||
                     contains(command, "\\") || command.ends_with(".exe"))) {
    step.warn({.message = "`command` looks like a path on a workstation, and not in Argo CD's pod",
               .help = "give the program's name alone"});
  }
}

// Nothing when we have no equivalent.
std::optional<std::vector<std::string>> shown_equivalent(const ExecStanza& stanza) {
  const Provider* provider = counterpart_of(stanza);
  if (provider == nullptr) {
    return std::nullopt;
  }
  const Deadline unused{real_clock(), Seconds{1}};
  SettingsReader settings{Settings{}, FileAccess{unused, true}};
  try {
    return equivalent_arguments(*provider, stanza, settings, true);
  } catch (const Error&) {
    // A fault in arguments of our own kind is the settings step's to tell.
    return needs_translation(*provider, stanza) ? std::nullopt
                                                : std::optional{std::vector<std::string>{}};
  }
}

void advise_switch(const ExecStanza& stanza, std::span<const std::string> arguments,
                   Diagnostic& finding) {
  if (is_our_name(stanza.command)) {
    finding.help = "put this binary first on the client's PATH, under that name";
    return;
  }
  finding.help = "to use this binary, change `command` and `args`, and keep `env`";
  if (!arguments.empty()) {
    const Json equivalent{{"command", kProgramName}, {"args", arguments}};
    finding.blocks.push_back({"the equivalent is", to_json_text(equivalent)});
  }
}

Diagnostic describe_found(const std::string& name, const FoundProgram& found, bool in_pod) {
  if (found.kind == Found::kMissing) {
    std::string help = "install it where the client runs, or correct `command`";
    for (const auto& [tool, login] : kReplacedTools) {
      if (program_name(name) == tool) {
        help = fmt::format(
            "use the `{0}` login, which needs no other program: set `command` to "
            "{1}, and start `args` with \"{0}\"",
            login, kProgramName);
      }
    }
    return {.severity = in_pod ? Severity::kFault : Severity::kWarning,
            .code = Exit::kCredentialFile,
            .message = fmt::format("`command` is {}, and {} has no such program",
                                   printable_command(name), in_pod ? "this pod" : "this machine"),
            .help = std::move(help)};
  }
  return {.severity = Severity::kWarning,
          .message = fmt::format(
              "`command` leads to {}, which is {}", found.path,
              found.kind == Found::kStockPlugin ? "Argo CD's own plugin" : "not this binary"),
          .help = "try that program by hand: doctor never runs a `command`"};
}

bool is_compared(const ExecStanza& stanza, const FoundProgram& found, const Plan& plan) {
  return plan.compared && plan.compared->serves(stanza) &&
         is_same_file(found.path, plan.compared->path());
}

void check_found(const ExecStanza& stanza, const Plan& plan,
                 const std::optional<std::vector<std::string>>& equivalent, Examination& result) {
  const Programs& programs = plan.programs;
  const auto entry = programs.by_name.find(program_of(stanza));
  if (entry == programs.by_name.end() || entry->second.kind == Found::kThisBinary) {
    return;
  }
  const auto& [name, found] = *entry;
  Step& step = result.steps["source"];
  if (!equivalent || !is_compared(stanza, found, plan)) {
    Diagnostic finding = describe_found(name, found, programs.in_pod);
    if (equivalent) {
      if (!finding.is_fault()) {
        finding.notes.emplace_back("doctor tries this binary's login in its place");
      }
      advise_switch(stanza, *equivalent, finding);
      if (!plan.for_argocd && !is_our_name(stanza.command)) {
        finding.help += "; `argocd-k8s-auth convert-kubeconfig --all` does that";
      }
    }
    step.diagnostics.push_back(std::move(finding));
    result.is_not_checked = found.kind != Found::kMissing;
  } else if (has_folder(stanza.command)) {
    step.warn({.message = fmt::format("`command` is the path {}, so a change to the PATH will not "
                                      "switch this cluster",
                                      found.path),
               .help = "give the program's name alone"});
  }
  if (found.kind == Found::kStockPlugin && stanza.api_version == kExecApiV1) {
    step.diagnostics.push_back(
        {.code = Exit::kInvalid,
         .message = "apiVersion is v1, but Argo CD's own plugin always answers in v1beta1",
         .help = fmt::format("set it to {}", kExecApiV1Beta1)});
  }
}

}  // namespace

FoundProgram look_up_program(const std::string& name, const Settings& settings) {
  const auto path = find_program(
      {.arguments = {name}, .environment = {"PATH=" + settings.process_variable("PATH")}});
  if (!path || !is_program_file(*path)) {
    return {};
  }
  if (is_this_binary(*path)) {
    return {Found::kThisBinary, *path};
  }
  // Argo CD's plugin is a link to its one binary.
  return {program_name(real_path(*path)) == "argocd" ? Found::kStockPlugin : Found::kAnother,
          *path};
}

Programs look_up_programs(std::span<const Cluster> clusters, const Settings& settings) {
  Programs programs{.in_pod = settings.in_pod()};
  for (const Cluster& cluster : clusters) {
    const std::string name = cluster.exec ? program_of(*cluster.exec) : "";
    if (!name.empty() && !programs.by_name.contains(name)) {
      programs.by_name[name] = look_up_program(name, settings);
    }
  }
  return programs;
}

void check_program(Trial& trial, Step& step) {
  Examination& result = trial.result;
  const bool for_argocd = trial.plan.for_argocd;
  const ExecStanza& stanza = trial.cluster.value().exec.value();
  const Provider* provider = provider_of(stanza);
  step.summary = fmt::format("{} runs `{}`", for_argocd ? "Argo CD" : "kubectl", what_runs(stanza));
  const std::size_t earlier = step.diagnostics.size();
  check_spelling(stanza, for_argocd, step);

  const bool is_ours = provider != nullptr && is_our_name(stanza.command);
  const auto equivalent = is_ours ? std::vector<std::string>{} : shown_equivalent(stanza);
  check_found(stanza, trial.plan, equivalent, result);
  if (!equivalent && step.status() != Status::kFailure) {
    result.method = "another plugin";
    result.leave_unchecked({.message = "another plugin's command is never run, so its login is not "
                                       "checked",
                            .help = "run that command by hand, where the client does"});
  } else if (!equivalent) {
    result.unchecked = kAfterFailure;
  }
  for (Diagnostic& diagnostic : std::span{step.diagnostics}.subspan(earlier)) {
    diagnostic.origin = result.source;
  }
  trial.known.has_login = equivalent.has_value();
}

}  // namespace k8s_auth::doctor
