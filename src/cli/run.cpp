#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "cli/client_error.h"
#include "cli/help.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

// With no command, the Secret or the kubeconfig names the login.
constexpr Command kClustersLogin{.run = run_login};

// kubelogin's global flag. Our log has no other place to go.
bool is_klog_flag(std::string_view argument) { return argument.starts_with("--logtostderr"); }

void refuse_klog_options(std::span<const std::string> arguments) {
  constexpr std::string_view kOptions =
      "--add_dir_header --alsologtostderr --alsologtostderrthreshold --log_backtrace_at --log_dir "
      "--log_file --log_file_max_size --legacy_stderr_threshold_behavior --one_output "
      "--skip_headers --skip_log_headers --stderrthreshold --vmodule";
  for (const std::string_view option : split(kOptions, ' ')) {
    if (std::ranges::any_of(arguments, [&](std::string_view argument) {
          return argument.substr(0, argument.find('=')) == option;
        })) {
      fail({.code = Exit::kUsage,
            .message = fmt::format("{} is not supported: the log always goes to stderr", option),
            .help = "remove it; --verbose and --log-format shape the log"});
    }
  }
}

Command find_command(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Command& command : commands()) {
    if (command.name == name) {
      return command;
    }
    names.push_back(command.name);
  }
  const auto meant = likely_meant(name, names);
  // Anything but a plain word may be a secret that lost its flag.
  const bool is_word = name.size() <= 24 && trim(name, "abcdefghijklmnopqrstuvwxyz-").empty();
  fail({.code = Exit::kUsage,
        .message =
            is_word || meant ? fmt::format("unknown command \"{}\"", name) : "unknown command",
        .help = meant ? fmt::format("did you mean {}?", *meant) : "--help lists the commands"});
}

// Both plugins that are called kubelogin have a get-token, so its name does not tell the login.
Command meant_command(const Command& named, const ExecStanza& run) {
  if (named.provider == nullptr || named.provider->stanzas.is_namesake == nullptr ||
      !named.provider->stanzas.is_namesake(run)) {
    return named;
  }
  for (const Provider* provider : providers()) {
    if (provider->stanzas.replaces != nullptr && provider->stanzas.replaces(run)) {
      refuse_klog_options(run.arguments);
      return find_command(provider->command);
    }
  }
  return named;
}

// Removes the command's name from `arguments`.
Command take_command(std::string_view run_as, std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments.front() == "--version") {
    arguments.front() = "version";
  } else if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  // Listing every provider's flags is needed only when one comes before the command.
  const bool flag_comes_first = !arguments.empty() && arguments.front().starts_with('-');
  const auto at =
      find_first_word(arguments, flag_comes_first ? settings_of(kClustersLogin) : SettingList{});
  if (!at) {
    return kClustersLogin;
  }
  const auto word = arguments.begin() + static_cast<std::ptrdiff_t>(*at);
  const Command named = find_command(*word);
  const Command command =
      meant_command(named, {.command = std::string{run_as}, .arguments = arguments});
  arguments.erase(word);
  if (command.provider == nullptr || command.provider != named.provider) {
    std::erase_if(arguments, is_klog_flag);
  }
  return command;
}

void configure_log(SettingsReader& settings) {
  log::configure(settings.is_on(kVerbose), settings.get(kLogFormat).text == "json");
}

std::string_view name_in_help(std::string_view run_as) {
  if (run_as == kKubectlPluginName) {
    return "kubectl k8s-auth";
  }
  return run_as == "kubelogin" ? run_as : kProgramName;
}

Exit dispatch(std::string_view run_as, std::vector<std::string> arguments, Invocation& invocation) {
  const bool bare = arguments.empty();
  const Command command = take_command(run_as, arguments);
  invocation.provider = command.provider;
  invocation.is_login = command.run == run_login;
  ParsedArguments parsed = parse_arguments(arguments, settings_of(command));
  SettingsReader& settings = invocation.settings;
  settings.continue_with(
      settings.with({.rank = Layer::Rank::kCommandLine, .assignments = std::move(parsed.flags)}));
  const bool names_cluster =
      settings.peek(kClusterSecret) || settings.peek(kKubeconfig) || settings.peek(kContext);
  if (parsed.wants_help || (bare && !names_cluster)) {
    const std::string_view program = name_in_help(run_as);
    print(command.name.empty()
              ? overview_help(program)
              : command_help(program, command, parsed.words, settings.is_on(kVerbose)));
    return Exit::kOk;
  }
  invocation.words = std::move(parsed.words);
  if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    invocation.words_after_dashes =
        std::min(static_cast<std::size_t>(arguments.end() - dashes - 1), invocation.words.size());
  }
  configure_log(settings);
  if (!invocation.is_login) {
    read_report_settings(settings);
    settings.raise_faults();  // a login reports these together with its own
  }
  return command.run(invocation);
}

bool hand_to_client(const Error& error, std::span<const std::string> arguments,
                    Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  if (settings.layers().size() == 1) {
    // The fault is in the command line, whose other flags still say who reads our output.
    settings.continue_with(
        settings.with({.rank = Layer::Rank::kCommandLine,
                       .assignments = known_flags_in(arguments, settings_of(kClustersLogin))}));
  }
  return invocation.is_login && wants_client_error(settings) &&
         print_client_error(describe_for_client(error, invocation.who), settings);
}

int exit_status(Exit code, const Invocation& invocation) {
  if (code != Exit::kOk && invocation.provider != nullptr &&
      invocation.provider->every_failure_exits_1) {
    return 1;
  }
  const bool stock = invocation.settings.peek(kExitCodes).text == "stock";
  return static_cast<int>(stock && code > Exit::kUnclassified ? Exit::kUnclassified : code);
}

}  // namespace

int run(std::span<const std::string> arguments_with_program_name) {
  const auto arguments =
      arguments_with_program_name.subspan(arguments_with_program_name.empty() ? 0 : 1);
  const std::string run_as =
      arguments_with_program_name.empty() ? "" : program_name(arguments_with_program_name.front());
  Invocation invocation;
  Exit code = Exit::kOk;
  try {
    invocation.settings.continue_with(invocation.settings.with(process_layer()));
    // For a fault in the command line itself.
    log::configure(false, invocation.settings.peek(kLogFormat).text == "json");
    code = dispatch(run_as, {arguments.begin(), arguments.end()}, invocation);
  } catch (...) {
    const Error error = current_error();
    log::failure(error);
    code = hand_to_client(error, arguments, invocation) ? Exit::kOk : error.code();
  }
  return run_as == "kubelogin" && code != Exit::kOk && invocation.provider == nullptr
             ? 1
             : exit_status(code, invocation);
}

}  // namespace k8s_auth::cli
