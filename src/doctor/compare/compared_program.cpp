#include "k8s_auth/doctor/compare/compared_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/own_context.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

using Outcome = PluginRun::Outcome;

// Argo CD 3 takes any other word for the name of a program, argocd-WORD, and runs that.
constexpr std::array<std::string_view, 3> kStockLogins{"aws", "azure", "gcp"};

constexpr int kKilled = 128 + 9;

// Nothing that the program printed is quoted: it may hold secrets that we could not know to mask.
PluginRun read_as_client(const ProgramResult& ended, const ExecStanza& stanza) {
  if (ended.status == kKilled) {
    return {.outcome = Outcome::kCutShort, .how = "was killed, perhaps for lack of memory"};
  }
  if (ended.status != 0) {
    return {.how = fmt::format("exits with code {}", ended.status)};
  }
  const Json reply = parse_object_or_null(ended.output);
  const Secret token{text_at(member(reply, "status"), "token")};
  if (token.empty() || text_at(reply, "kind") != "ExecCredential") {
    return {.how = "prints no ExecCredential with a token"};
  }
  if (text_at(reply, "apiVersion") != stanza.api_version) {
    return {.how = "answers in another apiVersion than it is asked for"};
  }
  return {.outcome = Outcome::kToken, .token = token};
}

[[noreturn]] void refuse_to_compare(std::string message, std::string help) {
  fail({.code = Exit::kInvalid,
        .message = std::move(message),
        .setting = std::string{kCompare.flag},
        .help = std::move(help)});
}

}  // namespace

ComparedProgram::ComparedProgram(FoundProgram program, Settings operators)
    : program_(std::move(program)), operators_(std::move(operators)) {}

bool ComparedProgram::serves(const ExecStanza& stanza) const {
  return program_name(stanza.command) == program_name(path());
}

std::vector<std::string> ComparedProgram::environment_for(const ExecStanza& stanza) const {
  std::vector<std::string> environment = operators_
                                             .with({.rank = Layer::Rank::kClusterEnvironment,
                                                    .assignments = stanza.environment,
                                                    .from_cluster = true})
                                             .helper_environment();
  // It would turn Argo CD's one binary into another component, such as a second controller.
  std::erase_if(environment,
                [](const std::string& entry) { return entry.starts_with("ARGOCD_BINARY_NAME="); });
  return environment;
}

std::vector<std::string> ComparedProgram::withheld(const ExecStanza& stanza) const {
  const std::vector<std::string> given = environment_for(stanza);
  std::vector<std::string> names;
  for (const Assignment& variable : stanza.environment) {
    if (std::ranges::count(given, variable_name(variable.name) + "=" + variable.value) == 0) {
      names.push_back(is_made_of(variable.name, "_.-") ? variable.name : "a malformed name");
    }
  }
  return names;
}

PluginRun ComparedProgram::run(const Cluster& cluster, Milliseconds limit) {
  const ExecStanza& stanza = cluster.exec.value();
  if (program_.kind == FoundProgram::Kind::kStockPlugin &&
      std::ranges::count(kStockLogins, counterpart_of(stanza)->command) == 0) {
    return {.how = "has no such login"};
  }
  Program program{.name = path(),
                  .arguments = stanza.arguments,
                  .environment = environment_for(stanza),
                  .limit = limit};
  program.arguments.insert(program.arguments.begin(), path());
  program.environment.push_back("KUBERNETES_EXEC_INFO=" + exec_info_for(cluster, false));

  const std::scoped_lock turn{lanes_[runs_++ % lanes_.size()]};
  log::debug("running {} for {}", path(), cluster.place);
  Deadline deadline{real_clock(), limit};
  try {
    return read_as_client(run_program(program, deadline), stanza);
  } catch (const Error& error) {
    return {.outcome = Outcome::kCutShort,
            .how = error.code() == Exit::kNetwork
                       ? "did not finish in " + format_duration(limit)
                       : fmt::format("could not be run to its end ({})", error.what())};
  }
}

std::shared_ptr<ComparedProgram> program_to_compare(SettingsReader& settings,
                                                    std::span<const Cluster> clusters) {
  const Value name = settings.peek(kCompare);
  if (name.origin.empty()) {
    return nullptr;
  }
  constexpr std::string_view kWhere =
      "in Argo CD's pods, its own plugin is /usr/local/bin/argocd-k8s-auth";
  const FoundProgram found = look_up_program(name.text, settings);
  if (found.kind == FoundProgram::Kind::kMissing) {
    refuse_to_compare(fmt::format("--compare names \"{}\", and there is no such program",
                                  shown_value(kCompare, name.text)),
                      std::string{kWhere});
  }
  if (found.kind == FoundProgram::Kind::kThisBinary) {
    refuse_to_compare(
        fmt::format("{} is this binary, and comparing it with itself proves nothing", found.path),
        fmt::format("name the plugin that it replaces: {}", kWhere));
  }
  auto program = std::make_shared<ComparedProgram>(found, settings);
  if (std::ranges::none_of(clusters, [&](const Cluster& cluster) {
        return cluster.unreadable || (cluster.exec && program->serves(*cluster.exec));
      })) {
    refuse_to_compare(
        fmt::format("no cluster that was given runs {}, so there is nothing to compare",
                    base_name(found.path)),
        fmt::format("give Secrets or a context, and the program under the name in their "
                    "`command`: {}",
                    kWhere));
  }
  return program;
}

}  // namespace k8s_auth::doctor
