#include "k8s_auth/settings/flags.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "k8s_auth/base/diagnostic.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth {
namespace {

// One flag on a command line, with its value wherever pflag would look for it.
struct FlagUse {
  const Setting* setting = nullptr;  // null when it is unknown
  std::string_view spelling;         // without the value
  std::optional<std::string_view> value;
  std::size_t arguments_used = 1;
};

bool is_flag(std::string_view argument) { return argument.size() > 1 && argument[0] == '-'; }

bool takes_value(const Setting& setting) {
  return setting.kind != Kind::kSwitch && setting.kind != Kind::kLevel;
}

FlagUse read_flag(std::span<const std::string> arguments, SettingTable settings) {
  const std::string_view argument = arguments.front();
  const bool is_long = argument.starts_with("--");
  FlagUse use{.spelling = argument.substr(0, is_long ? argument.find('=') : 2)};
  const std::string_view name = use.spelling.substr(is_long ? 2 : 1);
  const auto known = std::find_if(settings.begin(), settings.end(), [&](const Setting* setting) {
    return !name.empty() && (is_long ? setting->flag == name || setting->flag_alias == name
                                     : setting->letter == name[0]);
  });
  if (known == settings.end()) {
    return use;
  }
  use.setting = *known;
  if (const std::string_view rest = argument.substr(use.spelling.size()); !rest.empty()) {
    use.value = rest.substr(rest[0] == '=' ? 1 : 0);
    if (use.setting->kind == Kind::kLevel && trim(rest, name).empty()) {
      use.value.reset();  // -vv
    }
  } else if (arguments.size() > 1 &&
             (takes_value(*use.setting) ||
              (use.setting->kind == Kind::kLevel && parse_integer(arguments[1])))) {
    use.value = arguments[1];
    use.arguments_used = 2;
  }
  return use;
}

[[noreturn]] void fail_unknown_flag(std::string_view spelling, SettingTable settings) {
  std::vector<std::string_view> flags;
  for (const Setting* setting : settings) {
    flags.push_back(setting->flag);
  }
  const auto meant = spelling.size() > 3 ? likely_meant(spelling.substr(2), flags) : std::nullopt;
  // A secret that starts with dashes must not be echoed as if it were a flag's name.
  const bool is_name =
      spelling.size() == 2 || meant ||
      (spelling.size() <= 48 && is_made_of(spelling, "-_") && to_lower(spelling) == spelling);
  fail({.code = Exit::kUsage,
        .message = is_name ? fmt::format("unknown flag {}", spelling) : "unknown flag",
        .help = meant ? fmt::format("did you mean --{}?", *meant) : "--help lists the flags"});
}

std::string value_label(const Setting& setting) {
  switch (setting.kind) {
    case Kind::kUrl:
      return "URL";
    case Kind::kPath:
    case Kind::kPaths:
      return "PATH";
    case Kind::kSecret:
      return "SECRET";
    case Kind::kDuration:
      return "DURATION";
    default:
      return "TEXT";
  }
}

std::string describe_setting(const Setting& setting) {
  std::vector<std::string> lines{std::string{setting.help}};
  if (!setting.choices.empty()) {
    lines.push_back("one of: " + replace_all(setting.choices, "|", ", "));
  }
  if (!setting.fallback.empty()) {
    lines.push_back(fmt::format("default: {}", setting.fallback));
  }
  std::vector<std::string> variables;
  for (const std::string_view variable : setting.variables) {
    if (!variable.empty()) {
      variables.push_back(fmt::format("${}", variable));
    }
  }
  if (!variables.empty()) {
    lines.push_back(join(variables, ", "));
  }
  return join(lines, "\n");
}

}  // namespace

ParsedArguments parse_arguments(std::span<const std::string> arguments, SettingTable settings) {
  // CLI11 gets each flag in one spelling, since it reads `--f=` and `-l=v` unlike pflag, and its
  // errors quote values. Declaring only the flags in use keeps a cache hit cheap.
  ParsedArguments parsed;
  std::vector<std::string> respelt;
  std::vector<std::string> used;
  for (bool flags_ended = false; !arguments.empty();) {
    const std::string& argument = arguments.front();
    std::size_t count = 1;
    if (flags_ended || !is_flag(argument)) {
      parsed.words.push_back(argument);
    } else if (argument == "--") {
      flags_ended = true;
    } else if (argument == "-h" || argument == "--help") {
      parsed.wants_help = true;
    } else {
      const FlagUse use = read_flag(arguments, settings);
      if (use.setting == nullptr) {
        fail_unknown_flag(use.spelling, settings);
      }
      if (!use.value && takes_value(*use.setting)) {
        fail({.code = Exit::kUsage, .message = fmt::format("{} needs a value", use.spelling)});
      }
      used.emplace_back(use.setting->flag);
      respelt.push_back("--" + used.back());
      respelt.emplace_back(use.value.value_or("true"));
      count = use.arguments_used;
    }
    arguments = arguments.subspan(count);
  }
  if (used.empty()) {
    return parsed;
  }
  CLI::App app;
  app.set_help_flag();
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (const std::string& flag : used) {
    app.add_option("--" + flag)->take_all();
  }
  std::reverse(respelt.begin(), respelt.end());
  app.parse(respelt);
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& value : option->results()) {
      parsed.flags.push_back({option->get_lnames().front(), value});
    }
  }
  return parsed;
}

std::vector<Assignment> known_flags_in(std::span<const std::string> arguments,
                                       SettingTable settings) {
  std::vector<Assignment> flags;
  while (!arguments.empty()) {
    const FlagUse use = is_flag(arguments.front()) ? read_flag(arguments, settings) : FlagUse{};
    if (use.setting != nullptr) {
      flags.push_back({std::string{use.setting->flag}, std::string{use.value.value_or("true")}});
    }
    arguments = arguments.subspan(use.arguments_used);
  }
  return flags;
}

std::optional<std::size_t> find_first_word(std::span<const std::string> arguments,
                                           SettingTable settings) {
  for (std::size_t at = 0; at < arguments.size();
       at += read_flag(arguments.subspan(at), settings).arguments_used) {
    if (!is_flag(arguments[at])) {
      return at;
    }
  }
  return std::nullopt;
}

std::string format_help(const HelpPage& page, SettingTable settings) {
  CLI::App app{page.summary + "\n", page.usage};
  app.set_help_flag("-h,--help", "show this help")->group("Flags");
  app.get_formatter()->column_width(38);
  app.get_formatter()->label("OPTIONS", "flags");
  std::vector<std::string> variables;
  for (const Setting* setting : settings) {
    if (setting->flag.empty()) {
      variables.push_back(fmt::format("  {:<35} {}\n", setting->name(), setting->help));
      continue;
    }
    const std::string names = fmt::format(
        "{}--{}", setting->letter != 0 ? fmt::format("-{},", setting->letter) : "", setting->flag);
    const std::string description = describe_setting(*setting);
    CLI::Option* option = takes_value(*setting)
                              ? app.add_option(names)->type_name(value_label(*setting))
                              : app.add_flag(names);
    option->description(description)->group("Flags");
  }
  return std::string{trim_end(app.help(), "\n")} + "\n" +
         (variables.empty() ? "" : "\nVariables:\n" + join(variables, "")) +
         (page.footer.empty() ? "" : "\n" + page.footer);
}

}  // namespace k8s_auth
