#include "k8s_auth/settings/flags.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <map>
#include <set>
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

bool is_flag(std::string_view argument) { return argument.size() > 1 && argument[0] == '-'; }

// A flag without the value that may be attached to it.
std::string_view spelling_of(std::string_view flag) {
  return flag.substr(0, flag.starts_with("--") ? flag.find('=') : 2);
}

const Setting* setting_of(std::string_view argument, SettingTable settings) {
  const bool is_long = argument.starts_with("--");
  const auto name = is_flag(argument) ? spelling_of(argument).substr(is_long ? 2 : 1) : "";
  const auto known = std::ranges::find_if(settings, [&](const Setting* setting) {
    return !name.empty() && (is_long ? setting->flag == name || setting->flag_alias == name
                                     : setting->letter == name[0]);
  });
  return known == settings.end() ? nullptr : *known;
}

// Whether the second of `arguments` is the value of the first, however much it looks like a flag.
bool takes_next(const Setting* setting, std::span<const std::string> arguments) {
  return setting != nullptr && arguments.size() > 1 && spelling_of(arguments[0]) == arguments[0] &&
         (setting->takes_value() || (setting->kind == Kind::kLevel && parse_integer(arguments[1])));
}

// What CLI11 is given.
struct CommandLine {
  std::vector<std::string> arguments;

  // The spellings in use, by flag. Declaring only these keeps a cache hit cheap.
  std::map<std::string_view, std::set<std::string>> spellings;
};

// CLI11 reads `--f=` as a bare flag and `-l=v` as the value "=v". To tell `--switch=` from
// `--switch`, it gets a value for every switch.
CommandLine map_pflag_spellings(std::span<const std::string> arguments, SettingTable settings) {
  CommandLine line;
  for (; !arguments.empty() && arguments[0] != "--"; arguments = arguments.subspan(1)) {
    const Setting* setting = setting_of(arguments[0], settings);
    line.arguments.push_back(arguments[0]);
    if (setting == nullptr) {
      continue;
    }
    const std::string spelling{spelling_of(arguments[0])};
    const std::string attached = arguments[0].substr(spelling.size());
    line.spellings[setting->flag].insert(spelling);
    if (takes_next(setting, arguments)) {
      arguments = arguments.subspan(1);
      line.arguments.push_back(arguments[0]);
    } else if (attached.starts_with('=')) {
      line.arguments.back() = spelling;
      line.arguments.push_back(attached.substr(1));
    } else if (!setting->takes_value() && trim(attached, spelling.substr(1)).empty()) {
      line.arguments.back() = spelling;  // also of -vv
      line.arguments.emplace_back("true");
    }
  }
  line.arguments.insert(line.arguments.end(), arguments.begin(), arguments.end());
  return line;
}

Diagnostic unknown_flag(std::string_view spelling, SettingTable settings) {
  // What follows the space may be a secret.
  if (const std::string_view start = spelling.substr(0, spelling.find_first_of(kWhitespace));
      start != spelling && setting_of(start, settings) != nullptr) {
    return {
        .code = Exit::kUsage,
        .message = fmt::format("unknown flag: {} and a space are in one argument", start),
        .help = fmt::format("make the flag and its value two arguments, or write {}=VALUE", start)};
  }
  std::vector<std::string_view> flags;
  for (const Setting* setting : settings) {
    flags.push_back(setting->flag);
  }
  const auto meant = spelling.size() > 3 ? likely_meant(spelling.substr(2), flags) : std::nullopt;
  // A secret that starts with dashes must not be echoed as if it were a flag's name.
  const bool is_name =
      spelling.size() == 2 || meant ||
      (spelling.size() <= 48 && is_made_of(spelling, "-_") && to_lower(spelling) == spelling);
  return {.code = Exit::kUsage,
          .message = is_name ? fmt::format("unknown flag {}", spelling) : "unknown flag",
          .help = meant ? fmt::format("did you mean --{}?", *meant) : "--help lists the flags"};
}

// Reads all that it can, and returns the first fault. CLI11's own messages would quote values.
std::optional<Diagnostic> read_arguments(std::span<const std::string> arguments,
                                         SettingTable settings, ParsedArguments& parsed) {
  CommandLine line = map_pflag_spellings(arguments, settings);
  CLI::App app;
  app.allow_extras()->set_help_flag();
  const CLI::Option* help = app.add_flag("-h,--help");
  std::map<std::string_view, const CLI::Option*> options;
  for (const auto& [flag, spellings] : line.spellings) {
    options[flag] =
        app.add_option(join(std::vector(spellings.begin(), spellings.end()), ","))->take_all();
  }
  std::optional<Diagnostic> fault;
  try {
    std::ranges::reverse(line.arguments);
    app.parse(line.arguments);
  } catch (const CLI::ArgumentMismatch&) {
    fault = Diagnostic{.code = Exit::kUsage,
                       .message = fmt::format("{} needs a value", spelling_of(arguments.back()))};
  }
  parsed.wants_help = help->count() > 0;
  for (const auto& [flag, option] : options) {
    for (const std::string& value : option->results()) {
      parsed.flags.push_back({std::string{flag}, value});
    }
  }
  parsed.words = app.remaining();
  const auto end_of_flags = std::ranges::find(parsed.words, "--");
  if (const auto unknown = std::find_if(parsed.words.begin(), end_of_flags, is_flag);
      unknown != end_of_flags) {
    return unknown_flag(spelling_of(*unknown), settings);
  }
  if (end_of_flags != parsed.words.end()) {
    parsed.words.erase(end_of_flags);
  }
  return fault;
}

}  // namespace

ParsedArguments parse_arguments(std::span<const std::string> arguments, SettingTable settings) {
  ParsedArguments parsed;
  if (auto fault = read_arguments(arguments, settings, parsed)) {
    fail(*std::move(fault));
  }
  return parsed;
}

std::vector<Assignment> known_flags_in(std::span<const std::string> arguments,
                                       SettingTable settings) {
  ParsedArguments parsed;
  read_arguments(arguments, settings, parsed);
  return parsed.flags;
}

std::optional<std::size_t> find_first_word(std::span<const std::string> arguments,
                                           SettingTable settings) {
  for (std::size_t at = 0; at < arguments.size();
       at += takes_next(setting_of(arguments[at], settings), arguments.subspan(at)) ? 2U : 1U) {
    if (!is_flag(arguments[at])) {
      return at;
    }
  }
  return std::nullopt;
}

}  // namespace k8s_auth
