#include <fmt/core.h>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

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

void refuse_link(const std::string& target) {
  if (!is_link(target)) return;
  fail({.code = Exit::kInvalid,
        .message = fmt::format("{} is a symbolic link, and was left alone", target),
        .notes = {"in Argo CD's image that link leads to the binary of every component"},
        .help = "install into a folder that comes earlier on the PATH, such as /usr/local/sbin, "
                "or remove the link first"});
}

Exit run_install(Invocation& invocation) {
  refuse_usage_if(invocation.words.size() != 1 || invocation.words.front().empty(),
                  "install takes one folder",
                  fmt::format("for example: {} install /usr/local/sbin", kProgramName));
  const std::string& folder = invocation.words.front();
  // Creating it would hide a forgotten mount until the main container fails.
  if (!is_folder(folder)) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("there is no folder {}", folder),
          .help = "create it; in an init container, mount the shared volume there"});
  }
  const std::string target =
      in_folder(trim_end(folder, "/"), fmt::format("{}{}", kProgramName, kProgramEnding));
  refuse_link(target);

  constexpr FileRole kBinary{
      .name = "the running binary", .unreadable = Exit::kUnclassified, .limit = 1024 * kMebibyte};
  const std::string bytes =
      read_file(running_binary(), kBinary, invocation.settings.files().deadline());
  write_atomically(target, bytes, FileKind::kProgram);
  print(fmt::format("installed {}\n", target));
  return Exit::kOk;
}

Command install_command() {
  return {.name = "install",
          .operands = "DIR",
          .summary = "Copy this binary into a folder, so that an init container needs no shell",
          .examples = "argocd-k8s-auth install /usr/local/sbin\n",
          .run = run_install};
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
                            login_command(),
                            whoami_command(),
                            logout_command(),
                            doctor_command(),
                            explain_command(),
                            cluster_command(),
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

void refuse_usage_if(bool wrong, std::string message, std::string help) {
  if (wrong) {
    fail({.code = Exit::kUsage, .message = std::move(message), .help = std::move(help)});
  }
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
