#include <fmt/core.h>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::cli {
namespace {

Exit run_version(Invocation& /*invocation*/) {
  print(fmt::format("{} {} (commit {})\n", kProgramName, version(), commit()));
  return Exit::kOk;
}

Command under_old_name(Command command, std::string_view name) {
  command.name = name;
  command.hidden = true;
  return command;
}

}  // namespace

std::string_view version() { return K8S_AUTH_VERSION; }

std::vector<Command> commands() {
  std::vector<Command> all;
  for (const Provider* provider : providers()) {
    all.push_back({.name = provider->command,
                   .summary = provider->summary,
                   .examples = provider->examples,
                   .run = run_login,
                   .provider = provider});
  }
  all.insert(all.end(), {
                            doctor_command(),
                            explain_command(),
                            generate_command(),
                            convert_kubeconfig_command(),
                            cache_command(),
                            remove_cache_dir_command(),
                            under_old_name(remove_cache_dir_command(), "remove-tokens"),
                            install_command(),
                            completion_command(),
                            manual_command(),
                            {.name = "version", .summary = "Print the version", .run = run_version},
                        });
  return all;
}

void read_report_settings(SettingsReader& settings) {
  for (const Setting* setting : kReportSettings) {
    settings.get(*setting);
  }
}

SettingList settings_of(const Command& command) {
  SettingList list;
  if (command.run == run_login) {
    list = k8s_auth::settings_of(command.provider);
    append_settings(list, kOutputSettings);
  } else if (command.settings != nullptr) {
    list = command.settings();
  }
  append_settings(list, kReportSettings);
  return list;
}

}  // namespace k8s_auth::cli
