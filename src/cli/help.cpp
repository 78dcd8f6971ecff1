// --help, written from the tables of commands and settings.
#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "k8s_auth/doctor/report/page.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

constexpr std::size_t kHelpWidth = 100;
constexpr std::size_t kFlagWidth = 32;
constexpr std::ptrdiff_t kMostHelpLines = 100;

constexpr std::string_view kOverviewExamples =
    "argocd-k8s-auth azure                                 # as Argo CD runs it\n"
    "argocd-k8s-auth --cluster-secret prod.yaml -o token   # log in as Argo CD would\n"
    "argocd-k8s-auth doctor prod.yaml                      # why does this cluster fail?\n"
    "argocd-k8s-auth explain 27\n";

std::string examples_section(std::string_view examples, std::string_view program) {
  std::string section = examples.empty() ? "" : "\nExamples:\n";
  for (const std::string_view line : split(examples, '\n')) {
    section += line.empty() ? "" : fmt::format("  {}\n", line);
  }
  return contains(program, " ") ? replace_all(section, kProgramName, program) : section;
}

std::string_view value_label(const Setting& setting) {
  switch (setting.kind) {
    case Kind::kSwitch:
    case Kind::kLevel:
      return "";
    case Kind::kUrl:
      return " URL";
    case Kind::kPath:
    case Kind::kPaths:
      return " PATH";
    case Kind::kSecret:
      return " SECRET";
    case Kind::kDuration:
      return " DURATION";
    default:
      return " TEXT";
  }
}

std::string spelling_in_help(const Setting& setting) {
  if (setting.flag.empty()) {
    return std::string{setting.name()};
  }
  return fmt::format("{}--{}{}", setting.letter != 0 ? fmt::format("-{}, ", setting.letter) : "",
                     setting.flag, value_label(setting));
}

void put_row(const std::string& term, std::string_view text, doctor::Page& page) {
  std::string left = "  " + term;
  if (left.size() + doctor::kGutter > kFlagWidth) {
    page.line({{std::exchange(left, "")}});
  }
  page.line({{left, kFlagWidth}}, text);
}

void put_setting(const Setting& setting, bool with_variables, doctor::Page& page) {
  std::string text{setting.help};
  if (!setting.choices.empty()) {
    text += "; one of " + replace_all(setting.choices, "|", ", ");
  }
  if (!setting.fallback.empty()) {
    text += fmt::format(" (default: {})", setting.fallback);
  }
  for (const std::string_view variable : setting.variables) {
    if (with_variables && !variable.empty() && variable != setting.name()) {
      text += fmt::format(" [${}]", variable);
    }
  }
  put_row(spelling_in_help(setting), text, page);
}

struct HelpGroup {
  std::string heading;
  std::vector<Setting> settings;
};

void add_to_group(std::string heading, const Setting& setting, std::vector<HelpGroup>& groups) {
  auto group = std::ranges::find(groups, heading, &HelpGroup::heading);
  if (group == groups.end()) {
    group = groups.insert(group, {.heading = std::move(heading)});
  }
  group->settings.push_back(setting);
}

std::string heading_of(const Setting& setting) {
  if (setting.flag.empty()) {
    return "Variables";
  }
  return std::string{setting.group.empty() ? "Flags" : setting.group};
}

// A command may copy a login's setting, or have one of its own under the same name.
bool is_declared_by(const Provider& login, const Setting& setting) {
  return std::ranges::count(kLoginSettings, setting.name(), &Setting::name) == 0 &&
         std::ranges::any_of(login.settings, [&](const Setting* declared) {
           return declared->name() == setting.name() && declared->help == setting.help;
         });
}

bool is_a_logins(const Setting* setting) {
  return std::ranges::any_of(
      providers(), [&](const Provider* login) { return is_declared_by(*login, *setting); });
}

// One login may give a common setting another default.
const Setting& as_most_logins_have(const Setting& setting) {
  const auto* common = std::ranges::find(kLoginSettings, setting.name(), &Setting::name);
  return common != kLoginSettings.end() && (*common)->help == setting.help ? **common : setting;
}

// The logins whose flags the command takes, if it takes those of several.
std::vector<const Provider*> logins_in(const Command& command, SettingTable settings) {
  std::vector<const Provider*> logins;
  std::set<std::string_view> clouds;
  for (const Provider* login : providers()) {
    if (std::ranges::any_of(settings,
                            [&](const Setting* each) { return is_declared_by(*login, *each); })) {
      logins.push_back(login);
      clouds.insert(login->cloud);
    }
  }
  return command.provider == nullptr && clouds.size() > 1 ? logins : std::vector<const Provider*>{};
}

// In the login's own words, since several logins may have a flag of one name.
void add_login(const Provider& login, SettingTable accepted, std::vector<HelpGroup>& groups) {
  for (const Setting* declared : login.settings) {
    const auto taken = std::ranges::find(accepted, declared->name(), &Setting::name);
    if (taken != accepted.end() && is_a_logins(*taken)) {
      add_to_group(fmt::format("[{}] {}", login.command, heading_of(*declared)),
                   is_declared_by(login, **taken) ? **taken : *declared, groups);
    }
  }
}

// The command's everyday flags, the flags of `logins`, and then the rest.
std::vector<HelpGroup> group_settings(SettingTable settings, bool has_logins,
                                      std::span<const Provider* const> logins) {
  std::vector<HelpGroup> groups{{.heading = "Flags"}};
  for (const Provider* login : logins) {
    add_login(*login, settings, groups);
  }
  for (const Setting* setting : settings) {
    if (!has_logins || !is_a_logins(setting)) {
      add_to_group(heading_of(*setting), has_logins ? as_most_logins_have(*setting) : *setting,
                   groups);
    }
  }
  std::stable_partition(groups.begin(), groups.end(), [](const HelpGroup& group) {
    return !group.settings.front().flag.empty();
  });
  return groups;
}

// The groups from `described` on only name their flags.
std::string format_groups(std::span<const HelpGroup> groups, std::size_t described, bool in_full) {
  doctor::Page page{false, kHelpWidth};
  for (const HelpGroup& group : groups.first(described)) {
    page.gap();
    page.line({}, group.heading + ":");
    for (const Setting& setting : group.settings) {
      put_setting(setting, in_full || &group == groups.data(), page);
    }
  }
  if (described < groups.size()) {
    page.gap();
    page.line({}, "More flags:");
  }
  for (const HelpGroup& group : groups.subspan(described)) {
    std::string names;
    for (const Setting& setting : group.settings) {
      names += fmt::format(" --{}", setting.flag);
    }
    put_row(group.heading, trim(names), page);
  }
  return page.text();
}

}  // namespace

std::string overview_help(std::string_view program) {
  std::vector<std::vector<std::string>> rows;
  for (const Command& command : commands()) {
    if (!command.hidden) {
      rows.push_back({std::string{command.name}, std::string{command.summary}});
    }
  }
  return fmt::format(
      "A Kubernetes credential plugin for Argo CD, kubectl and pipelines.\n\n"
      "Usage: {0} COMMAND [flags]\n"
      "       {0} --cluster-secret FILE | --context NAME [flags]\n\n"
      "Commands:\n{1}{2}\n{0} COMMAND --help lists a command's flags.\n",
      program, format_table(rows, "  "), examples_section(kOverviewExamples, program));
}

std::string command_help(std::string_view program, const Command& command,
                         std::span<const std::string> words, bool in_full) {
  const SettingList settings = settings_of(command);
  std::vector<const Provider*> logins = logins_in(command, settings);
  const bool has_logins = !logins.empty();
  const auto named = std::ranges::find_if(words, find_provider);
  if (has_logins && named != words.end()) {
    logins = {find_provider(*named)};
  } else if (!in_full) {
    logins.clear();
  }
  std::vector<HelpGroup> groups = group_settings(settings, has_logins, logins);

  const std::string opening =
      fmt::format("{}\n\nUsage: {} {} [flags]\n", command.summary, program,
                  trim(fmt::format("{} {}", command.name, command.operands)));
  std::string closing = examples_section(command.examples, program);
  if (!in_full) {
    std::erase_if(groups,
                  [](const HelpGroup& group) { return group.settings.front().flag.empty(); });
    closing += "\n--help -v describes every flag, with its variables.\n";
  }
  if (has_logins && logins.empty()) {
    closing += "A login's name adds its flags to this page: " + list_clouds(" or ") + ".\n";
  }
  for (std::size_t described = groups.size();; --described) {
    std::string text =
        fmt::format("{}{}{}", opening, format_groups(groups, described, in_full), closing);
    if (in_full || described == 1 || std::ranges::count(text, '\n') <= kMostHelpLines) {
      return text;
    }
  }
}

}  // namespace k8s_auth::cli
