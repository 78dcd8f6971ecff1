#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/providers/common/provider.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::cli {

struct Invocation {
  Deadline deadline{real_clock(), Seconds{20}};
  SettingsReader settings{
      {}, FileAccess{deadline}};       // the command line's flags and the process environment
  std::vector<std::string> words;      // after the command's name
  std::size_t words_after_dashes = 0;  // how many of them follow --
  const Provider* provider = nullptr;  // when the command is a provider's
  bool is_login = true;                // or might have been meant as one
  std::string who;                     // the identity that a login tried, for a client's error
};

struct Command {
  std::string_view name;
  std::string_view operands;  // for the usage line; a|b|c is offered by the completions
  std::string_view summary;
  std::string_view examples;            // lines that end in a newline
  SettingList (*settings)() = nullptr;  // beyond kReportSettings

  // Throws an `Error` for the caller to report, or returns the code of what it reported itself.
  Exit (*run)(Invocation&) = nullptr;

  const Provider* provider = nullptr;
  bool hidden = false;  // from the help and the completions
};

std::vector<Command> commands();
SettingList settings_of(const Command& command);

Command login_command();
Command whoami_command();
Command logout_command();
Command doctor_command();
Command explain_command();
Command cluster_command();
Command generate_command();
Command convert_kubeconfig_command();
Command cache_command();
Command remove_cache_dir_command();
Command completion_command();
Command manual_command();

void refuse_usage_if(bool wrong, std::string message, std::string help = "");
void read_report_settings(SettingsReader& settings);  // notes their faults
Exit run_login(Invocation& invocation);
std::string_view version();
const char* commit();  // written by cmake/Commit.cmake

// The whole program; returns its exit status.
int run(std::span<const std::string> arguments_with_program_name);

}  // namespace k8s_auth::cli
