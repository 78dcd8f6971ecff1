#include "k8s_auth/providers/common/stanza.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

template <typename Predicate>
const Setting* first_setting(SettingTable table, Predicate matches) {
  const auto found = std::ranges::find_if(table, matches);
  return found == table.end() ? nullptr : *found;
}

}  // namespace

void StanzaLogin::forget(const Setting& setting) {
  std::erase_if(flags.assignments,
                [&](const Assignment& flag) { return flag.name == setting.flag; });
  std::erase_if(variables.assignments, [&](const Assignment& variable) {
    return setting_for_variable(std::array{&setting}, variable.name) != nullptr;
  });
}

Settings StanzaLogin::as_settings() const {
  return Settings{}
      .with({.rank = Layer::Rank::kClusterArguments, .assignments = flags.assignments})
      .with({.rank = Layer::Rank::kClusterEnvironment, .assignments = variables.assignments});
}

bool runs_program(const ExecStanza& stanza, std::string_view name) {
  return replace_all(program_name(stanza.command), ".exe", "") == name;
}

std::string program_of(const ExecStanza& stanza) {
  const bool is_kubectl_plugin = runs_program(stanza, "kubectl") && !stanza.arguments.empty() &&
                                 stanza.arguments.front() == "oidc-login";
  return is_kubectl_plugin ? "kubectl-oidc_login" : stanza.command;
}

bool runs_us_or(const ExecStanza& stanza, std::string_view peer) {
  const std::string program = program_name(stanza.command);
  return contains(program, peer) || contains(program, kProgramName) || is_our_name(program);
}

Layer read_all_flags(const ExecStanza& stanza, SettingTable table) {
  try {
    return {.assignments = parse_arguments(stanza.arguments, table).flags};
  } catch (Error& error) {
    error.first().code = Exit::kInvalid;
    error.first().origin = fmt::format("the context's arguments for {}", base_name(stanza.command));
    error.first().help =
        "this program has no equivalent for it: remove it, or write the entry from flags";
    throw;
  }
}

Layer translate_flags(const ExecStanza& stanza, std::span<const ForeignFlag> dictionary) {
  SettingList table;
  for (const ForeignFlag& flag : dictionary) {
    table.push_back(&flag.theirs);
  }
  const Layer theirs = read_all_flags(stanza, table);
  Layer ours;
  for (const ForeignFlag& flag : dictionary) {
    if (std::string value = theirs.value_of(flag.theirs.flag);
        !flag.ours.empty() && !value.empty()) {
      ours.assignments.push_back({.name = std::string{flag.ours}, .value = std::move(value)});
    }
  }
  return ours;
}

const Setting* setting_for_flag(SettingTable table, std::string_view flag) {
  return first_setting(table, [&](const Setting* each) {
    return !flag.empty() && (each->flag == flag || each->flag_alias == flag);
  });
}

const Setting* setting_for_variable(SettingTable table, std::string_view variable) {
  return first_setting(table, [&](const Setting* each) {
    return !variable.empty() && std::ranges::count(each->variables, variable) > 0;
  });
}

Layer typed_flags(const Settings& settings) {
  const auto found = std::ranges::find(settings.layers(), Layer::Rank::kCommandLine, &Layer::rank);
  return found == settings.layers().end() ? Layer{.rank = Layer::Rank::kCommandLine} : *found;
}

void append_flag(std::vector<std::string>& arguments, const Setting& setting,
                 const std::string& value) {
  const std::string flag = "--" + std::string{setting.flag};
  if (setting.kind != Kind::kSwitch) {
    arguments.insert(arguments.end(), {flag, value});
  } else if (parse_boolean(value).value_or(false)) {
    arguments.push_back(flag);
  }
}

}  // namespace k8s_auth
