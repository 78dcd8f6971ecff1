#include <fmt/core.h>

#include "cli/output.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/generate/edited_kubeconfig.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth::cli {
namespace {

std::string_view generate_operands() {
  static const std::string operands = "secret|kubeconfig [" + list_clouds("|", "|") + "]";
  return operands;
}

SettingList generate_command_settings() {
  SettingList settings = generate::generate_settings();
  settings.push_back(&kDryRun);
  return settings;
}

// A kubeconfig is for this machine's kubectl, unless --exec-command says otherwise.
void default_to_own_command(SettingsReader& settings) {
  static const std::string command = generate::own_command(settings);
  Setting setting = generate::kExecCommand;
  setting.fallback = command;
  settings.continue_with(settings.redeclaring(generate::kExecCommand, setting));
}

Exit run_generate(Invocation& invocation) {
  const std::vector<std::string>& words = invocation.words;
  const Provider* cloud = nullptr;
  for (const Provider* candidate : clouds()) {
    if (words.size() == 2 && words[1] == candidate->command) {
      cloud = candidate;
    }
  }
  if (words.size() != (cloud == nullptr ? 1 : 2) ||
      (words[0] != "secret" && words[0] != "kubeconfig")) {
    fail({.code = Exit::kUsage,
          .message = fmt::format("usage: {} generate {}", kProgramName, generate_operands())});
  }

  SettingsReader& settings = invocation.settings;
  const auto target =
      words[0] == "secret" ? generate::Target::kSecret : generate::Target::kKubeconfig;
  const bool is_for_kubectl = target == generate::Target::kKubeconfig &&
                              settings.get(generate::kFormat).text != "terraform";
  if (is_for_kubectl) {
    default_to_own_command(settings);
  }
  const std::string text = generate::generate_entry(target, cloud, settings);
  for (const Diagnostic& warning : settings.take_warnings()) {
    log::warning(warning);
  }
  const std::string file = settings.get(kOutputFile).text;
  if (file.empty() || file == "-") {
    print(text);
  } else if (is_for_kubectl) {
    generate::add_to_kubeconfig(file, parse_kubeconfig(text, file).content, settings);
  } else {
    write_manifest_file(file, text, settings);
  }
  return Exit::kOk;
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .operands = generate_operands(),
          .summary = "Write an Argo CD cluster Secret or a kubeconfig",
          .examples =
              "argocd-k8s-auth generate secret --context aks-prod --login workloadidentity\n"
              "argocd-k8s-auth generate secret aws --cluster-name prod --server URL \\\n"
              "  --certificate-authority ca.pem --output terraform\n",
          .settings = generate_command_settings,
          .run = run_generate};
}

}  // namespace k8s_auth::cli
