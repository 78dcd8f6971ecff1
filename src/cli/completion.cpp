// Shell completions, written from the tables of commands and settings.
#include <fmt/core.h>

#include <map>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/powershell.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

// How each shell completes one kind of path.
struct PathCompleter {
  std::string_view operand;  // as a usage line names it
  std::string_view bash;
  std::string_view zsh;
  std::string_view fish;
};
constexpr std::array<PathCompleter, 2> kPathCompleters{{
    {"FILE", "default", "*:file:_files", "-F"},
    {"DIR", "dirnames", "1:folder:_files -/", "-a '(__fish_complete_directories)'"},
}};

// What may follow one command. The one with no name stands for the program itself.
struct Completable {
  std::string_view name;
  std::string_view summary;
  std::string words;    // separated by spaces
  PathCompleter paths;  // empty when no operand is a path
  SettingList flags;
};
using Completables = std::vector<Completable>;

constexpr Setting kHelpFlag{
    .flag = "help", .help = "show the help", .kind = Kind::kSwitch, .letter = 'h'};

std::string spaced(std::string_view choices) { return replace_all(choices, "|", " "); }

SettingList flags_among(SettingList settings) {
  std::erase_if(settings, [](const Setting* setting) { return setting->flag.empty(); });
  settings.push_back(&kHelpFlag);
  return settings;
}

PathCompleter path_completer(std::string_view operands) {
  for (const PathCompleter& completer : kPathCompleters) {
    if (contains(operands, completer.operand)) return completer;
  }
  return {};
}

Completables completable_commands() {
  Completables all;
  for (const Command& command : commands()) {
    if (command.hidden) continue;
    const std::string_view first = trim(split(command.operands, ' ').front(), "[]");
    all.push_back({.name = command.name,
                   .summary = command.summary,
                   .words = contains(first, "|") ? spaced(first) : "",
                   .paths = path_completer(command.operands),
                   .flags = flags_among(settings_of(command))});
  }
  return all;
}

std::string command_names(const Completables& all, std::string_view separator) {
  std::vector<std::string> names;
  for (const Completable& command : all) names.emplace_back(command.name);
  return join(names, separator);
}

// A Secret may name the login itself, so the common flags need no command.
Completable bare_program(const Completables& all) {
  SettingList common;
  append_settings(common, kLoginSettings);
  append_settings(common, kOutputSettings);
  append_settings(common, kReportSettings);
  return {.words = command_names(all, " "), .flags = flags_among(common)};
}

std::string bash_case(const Completable& command) {
  std::string flags;
  std::string values;
  for (const Setting* flag : command.flags) {
    flags += fmt::format(" --{}", flag->flag);
    if (!flag->takes_value()) continue;
    const std::string letter = flag->letter == 0 ? "" : fmt::format("|-{}", flag->letter);
    values += fmt::format("        --{}{}) flags='' words='{}' paths='{}' ;;\n", flag->flag, letter,
                          spaced(flag->choices), flag->is_path() ? "default" : "");
  }
  return fmt::format(R"(    '{}')
      flags='{}' words='{}' paths='{}'
      case $previous in
{}      esac ;;
)",
                     command.name, trim(flags), command.words, command.paths.bash, values);
}

std::string bash_completion(const Completables& all) {
  std::string cases = bash_case(bare_program(all));
  for (const Completable& command : all) cases += bash_case(command);
  return fmt::format(R"(# bash completion for {0}
_argocd_k8s_auth() {{
  local current=$2 previous=$3 command='' word flags words paths
  # bash splits --flag=value at the sign.
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD-2]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {1}) command=$word; break ;; esac
  done
  case $command in
{2}  esac
  [[ $current != -* ]] || words=$flags
  [[ -z $paths ]] || compopt -o "$paths"
  # shellcheck disable=SC2207  # no word holds a space, and bash 3 has no mapfile
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -F _argocd_k8s_auth {0}
)",
                     kProgramName, command_names(all, "|"), cases);
}

// One specification for zsh's `_arguments`, quoted and on a continued line.
std::string zsh_specification(std::string_view text) {
  return fmt::format(" \\\n        {}", shell_quote(text));
}

std::string zsh_flags(const SettingList& flags) {
  std::string text;
  for (const Setting* flag : flags) {
    std::string tail =
        fmt::format("[{}]", replace_all(replace_all(flag->help, "\\", "\\\\"), "]", "\\]"));
    const bool has_value = flag->takes_value();
    if (has_value) {
      const std::string choices = flag->choices.empty() ? " " : "(" + spaced(flag->choices) + ")";
      tail += fmt::format(":{}:{}", flag->flag, flag->is_path() ? "_files" : choices);
    }
    text += zsh_specification(fmt::format("{}--{}{}{}", flag->repeats() ? "*" : "", flag->flag,
                                          has_value ? "=" : "", tail));
    if (flag->letter != 0) {
      text += zsh_specification(fmt::format("-{}{}{}", flag->letter, has_value ? "+" : "", tail));
    }
  }
  return text;
}

std::string zsh_completion(const Completables& all) {
  std::string summaries;
  std::string cases;
  for (const Completable& command : all) {
    summaries += "    " + shell_quote(fmt::format("{}:{}", command.name, command.summary)) + "\n";
    std::string operand;
    if (!command.paths.zsh.empty()) operand = zsh_specification(command.paths.zsh);
    if (!command.words.empty()) operand = zsh_specification("1:word:(" + command.words + ")");
    cases += fmt::format("    (operand:{})\n      _arguments{}{} ;;\n", command.name,
                         zsh_flags(command.flags), operand);
  }
  return fmt::format(R"(#compdef {0}
_{0}() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a summaries=(
{1}  )
  _arguments -C{2} \
        '(-)1: :->command' '(-)*:: :->operand' && return
  case $state:$words[1] in
    (command:*)
      _describe command summaries ;;
{3}  esac
}}
# Loaded from $fpath, or sourced.
if [[ $funcstack[1] == _{0} ]]; then
  _{0} "$@"
else
  compdef _{0} {0}
fi
)",
                     kProgramName, summaries, zsh_flags(bare_program(all).flags), cases);
}

std::string fish_quote(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_flags(std::string_view rule, const SettingList& flags) {
  std::string text;
  for (const Setting* flag : flags) {
    text += fmt::format("{} -l {}", rule, flag->flag);
    if (flag->letter != 0) text += fmt::format(" -s {}", flag->letter);
    if (flag->takes_value()) text += flag->is_path() ? " -r -F" : " -x";
    if (!flag->choices.empty()) text += " -a " + fish_quote(spaced(flag->choices));
    text += " -d " + fish_quote(flag->help) + "\n";
  }
  return text;
}

std::string fish_completion(const Completables& all) {
  std::string text = fmt::format(R"(# fish completion for {0}
# Whether the first command on the line is the given one.
function __argocd_k8s_auth_in
    set -l found (string match -r -- '^(?:{1})$' (commandline -opc))
    test "$found[1]" = "$argv[1]"
end
complete -c {0} -f
)",
                                 kProgramName, command_names(all, "|"));
  const auto rule_for = [](std::string_view name) {
    return fmt::format("complete -c {} -n '__argocd_k8s_auth_in {}'", kProgramName, name);
  };
  text += fish_flags(rule_for(""), bare_program(all).flags);
  for (const Completable& command : all) {
    const std::string rule = rule_for(command.name);
    text +=
        fmt::format("{} -a {} -d {}\n", rule_for(""), command.name, fish_quote(command.summary));
    if (!command.words.empty()) text += fmt::format("{} -a '{}'\n", rule, command.words);
    if (!command.paths.fish.empty()) text += fmt::format("{} {}\n", rule, command.paths.fish);
    text += fish_flags(rule, command.flags);
  }
  return text;
}

std::string powershell_list(std::string_view words) {
  std::vector<std::string> quoted;
  for (const std::string_view word : split(words, ' ')) {
    if (!word.empty()) quoted.push_back(powershell_quote(word));
  }
  return "@(" + join(quoted, ", ") + ")";
}

std::string powershell_entry(const Completable& command) {
  std::string flags;
  std::string values;
  for (const Setting* flag : command.flags) {
    flags += fmt::format("        '--{}' = {}\n", flag->flag, powershell_quote(flag->help));
    if (!flag->takes_value()) continue;
    const std::string choices =
        flag->is_path() ? "@('FILE')" : powershell_list(spaced(flag->choices));
    values += fmt::format("        '--{}' = {}\n", flag->flag, choices);
    if (flag->letter != 0) values += fmt::format("        '-{}' = {}\n", flag->letter, choices);
  }
  return fmt::format(R"(    '{}' = @{{
      summary = {}
      words = {}
      flags = [ordered]@{{
{}      }}
      values = @{{
{}      }}
    }}
)",
                     command.name, powershell_quote(command.summary),
                     powershell_list(fmt::format("{} {}", command.words, command.paths.operand)),
                     flags, values);
}

// FILE and DIR stand for paths. If nothing fits, the word stays, or PowerShell would offer files.
std::string powershell_completion(const Completables& all) {
  std::string entries = powershell_entry(bare_program(all));
  for (const Completable& command : all) entries += powershell_entry(command);
  return fmt::format(R"ps(# PowerShell completion for {0}
Register-ArgumentCompleter -Native -CommandName '{0}', '{0}.exe' -ScriptBlock {{
  param($current, $line, $cursor)
  $commands = @{{
{1}  }}
  $typed = @($line.CommandElements | Where-Object {{ $_.Extent.EndOffset -lt $cursor }} |
    ForEach-Object {{ $_.Extent.Text }})
  $name = "$($typed | Where-Object {{ $commands.Contains($_) }} | Select-Object -First 1)"
  $command = $commands[$name]
  $flag, $start = $typed[-1], ''
  if ($current -match '^(--[^=]+)=') {{ $flag, $start = $Matches[1], $Matches[0] }}
  $words = if ($command.values.Contains($flag)) {{ $command.values[$flag] }}
    elseif ($current.StartsWith('-')) {{ $command.flags.Keys }} else {{ $command.words }}
  $found = foreach ($word in $words) {{
    if ($word -ceq 'FILE' -or $word -ceq 'DIR') {{
      [System.Management.Automation.CompletionCompleters]::CompleteFilename($current) |
        Where-Object {{ $word -eq 'FILE' -or $_.ResultType -eq 'ProviderContainer' }}
    }} elseif ("$start$word".StartsWith($current)) {{
      $tip = $word
      if ($command.flags.Contains($word)) {{ $tip = $command.flags[$word] }}
      if (-not $name -and $commands.Contains($word)) {{ $tip = $commands[$word].summary }}
      [System.Management.Automation.CompletionResult]::new("$start$word", $word, 'Text', $tip)
    }}
  }}
  if ($found) {{ $found }} else {{ "$current " }}
}}
)ps",
                     kProgramName, entries);
}

Exit run_completion(Invocation& invocation) {
  const std::string name = join(invocation.words, " ");
  const std::map<std::string, std::string (*)(const Completables&)> scripts{
      {"bash", bash_completion},
      {"zsh", zsh_completion},
      {"fish", fish_completion},
      {"powershell", powershell_completion}};
  refuse_usage_if(!scripts.contains(name),
                  "completion takes one shell: bash, zsh, fish or powershell",
                  fmt::format("for example: source <({} completion bash)", kProgramName));
  print(scripts.at(name)(completable_commands()));
  return Exit::kOk;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .operands = "bash|zsh|fish|powershell",
          .summary = "Print a shell's completion script",
          .examples =
              "source <(argocd-k8s-auth completion bash)\n"
              "argocd-k8s-auth completion fish | source\n"
              "argocd-k8s-auth completion powershell | Out-String | Invoke-Expression\n",
          .run = run_completion};
}

}  // namespace k8s_auth::cli
