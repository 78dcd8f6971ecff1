#include <fmt/core.h>

#include "cli/output.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

// Adds the settings in the query that Terraform's `external` data source writes to stdin.
void add_terraform_query(SettingsReader& settings, SettingTable known) {
  for (const Setting* reader : {&kClusterSecret, &kKubeconfig, &kEnvFile}) {
    if (settings.peek(*reader).text == "-") {
      return;
    }
  }
  const std::string text = is_terminal(kStdin) ? ""
                                               : settings.files().read_text_input(
                                                     "-", {"Terraform's query", Exit::kInvalid});
  const Json query = trim(text).empty() ? Json::object() : parse_json(text, "Terraform's query");
  if (!query.is_object()) {
    fail({.code = Exit::kInvalid, .message = "Terraform's query is not a JSON object"});
  }
  Layer flags{.rank = Layer::Rank::kCommandLine, .place = "Terraform's query"};
  Layer variables{.rank = Layer::Rank::kFile, .place = flags.place};
  std::vector<std::string_view> names;
  for (const Setting* setting : known) {
    names.push_back(setting->flag);
  }
  for (const auto& [key, value] : query.get_ref<const Json::object_t&>()) {
    const std::string flag = replace_all(key, "_", "-");
    const bool is_known_flag =
        !flag.empty() && std::find(names.begin(), names.end(), flag) != names.end();
    if (value.is_null()) {
      continue;
    }
    if (!value.is_string() ||
        !(is_known_flag || (to_upper(key) == key && check_variable_name(key).empty()))) {
      const auto meant = likely_meant(flag, names);
      settings.note_fault(
          {.code = Exit::kInvalid,
           .message = fmt::format("\"{}\" in Terraform's query is not {}", key,
                                  value.is_string() ? "a setting" : "a string"),
           .help = meant && *meant != flag
                       ? fmt::format("did you mean {}?", replace_all(*meant, "-", "_"))
                       : "each key is a login flag, such as client_id, or a variable in capitals"});
      continue;
    }
    (is_known_flag ? flags : variables)
        .assignments.push_back({is_known_flag ? flag : key, value.get<std::string>()});
  }
  settings.continue_with(settings.with(std::move(flags)).with(std::move(variables)));
}

// Before the provider is known, every provider's flags are accepted.
void warn_of_foreign_flags(SettingsReader& settings, const Provider& provider) {
  SettingList own = settings_of(&provider);
  append_settings(own, kOutputSettings);
  append_settings(own, kReportSettings);
  for (const Assignment& flag : settings.layers().front().assignments) {
    if (std::none_of(own.begin(), own.end(),
                     [&flag](const Setting* one) { return one->flag == flag.name; })) {
      settings.warn(
          {.message = fmt::format("--{} has no effect on {}", flag.name, provider.command)});
    }
  }
}

// The best name for an identity whose login could not be resolved.
std::string identity_so_far(const Provider& provider, const SettingsReader& settings) {
  for (const Reading& reading : settings.readings()) {
    for (const Setting* setting : provider.names_identity) {
      if (reading.value && setting != nullptr && setting->name() == reading.name) {
        return reading.value.text;
      }
    }
  }
  return "";
}

// A federated login is mended by trusting its token's subject, so that is named too.
std::string who_tried(const Login& login) {
  const std::vector<Fact>& facts = login.source.facts;
  const auto subject = std::ranges::find(facts, "subject", &Fact::label);
  const std::string name = login.identity().text();
  return subject == facts.end() || subject->text.empty() || subject->text == name
             ? name
             : fmt::format("{}, with the subject {}", name, subject->text);
}

void log_in(Invocation& invocation, Attempt& attempt, log::Subject& subject) {
  SettingsReader& settings = attempt.settings();
  if (const ExecInfo info = read_exec_info(settings); info.present) {
    subject.cluster = info.server;
    ignore_output_variables(settings);
  }
  warn_of_stray_words(settings, invocation.words.size(), "the command line");
  read_report_settings(settings);
  // It bounds the reading of the inputs. It is judged later, as the provider may redeclare it.
  SettingsReader unjudged = settings;
  apply_timeout(unjudged, attempt.io().deadline);
  if (settings.peek(kOutput).text == "terraform") {
    add_terraform_query(settings, settings_of(invocation.provider));
  }
  const std::optional<Cluster> cluster = load_cluster(settings, invocation.provider);
  if (cluster) {
    subject.cluster = cluster->name;
    for (const Diagnostic& diagnostic : cluster->diagnostics) {
      if (!cluster->unreadable || !diagnostic.is_fault()) {
        settings.tolerate(diagnostic);
      }
    }
  } else if (invocation.provider == nullptr) {
    fail({.code = Exit::kUsage,
          .message = "no command is given",
          .help = "name one, such as azure, or pass --cluster-secret; --help lists them"});
  }
  attempt.configure(invocation.provider, cluster ? &*cluster : nullptr);
  if (attempt.provider() != invocation.provider) {
    warn_of_foreign_flags(settings, *attempt.provider());
  }
  const Output output = read_output(settings, cluster ? &*cluster : nullptr);
  attempt.resolve();
  if (settings.is_on(kDryRun)) {
    rehearse_delivery(output, settings);
  } else {
    deliver(output, attempt.obtain(), attempt.provider()->cloud, settings);
  }
}

}  // namespace

Exit run_login(Invocation& invocation) {
  Attempt attempt{invocation.settings, invocation.deadline};
  log::Subject subject;
  const auto report_warnings = [&] {
    if (const Provider* provider = attempt.provider()) {
      subject.provider = provider->cloud;
      subject.identity = attempt.login().identity().text().empty()
                             ? identity_so_far(*provider, attempt.settings())
                             : attempt.login().identity().text();
    }
    log::set_subject(subject);
    for (const Diagnostic& warning : attempt.settings().take_warnings()) {
      log::warning(warning);
    }
  };
  try {
    log_in(invocation, attempt, subject);
  } catch (...) {
    report_warnings();
    invocation.who = who_tried(attempt.login());
    throw;
  }
  report_warnings();
  return Exit::kOk;
}

}  // namespace k8s_auth::cli
