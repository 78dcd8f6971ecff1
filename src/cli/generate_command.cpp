#include <fmt/core.h>

#include <algorithm>

#include "cli/output.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/generate/edited_kubeconfig.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/generate/trust.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

std::string_view generate_operands() {
  static const std::string operands = "secret|kubeconfig|trust [" + list_clouds("|", "|") + "]";
  return operands;
}

SettingList generate_command_settings() {
  SettingList settings = generate::generate_settings();
  append_settings(settings, generate::trust_settings());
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

// The subcommands share one parser, so each refuses the flags that only the others read.
void refuse_unread_flags(const Settings& settings, bool is_trust) {
  SettingList unread = generate::trust_settings();
  if (is_trust) {
    unread.assign(generate::kEntrySettings.begin(), generate::kEntrySettings.end());
    append_settings(unread, generate::kSecretOnlySettings);
    std::erase_if(unread, [](const Setting* setting) {
      return std::ranges::count(generate::kSharedWithTrust, setting) > 0;
    });
  }
  for (const Setting* setting : unread) {
    refuse_usage_if(
        settings.peek(*setting).is_flag(),
        fmt::format("--{} is {} for `generate trust`", setting->flag, is_trust ? "not" : "only"));
  }
}

Exit run_generate_trust(const Provider* named, SettingsReader& settings) {
  const generate::WrittenTrust written = generate::generate_trust(named, settings);
  for (const Diagnostic& warning : settings.take_warnings()) {
    log::warning(warning);
  }
  if (const std::string file = settings.get(kOutputFile).text; file.empty() || file == "-") {
    print(written.text);
  } else {
    write_manifest_file(file, written.text, settings);
  }
  for (const std::string& note : written.notes) {
    log::tell(note);
  }
  for (const Block& step : written.steps) {
    const std::string lines = fmt::format("\n{}:\n\n{}", step.caption, text_of(step));
    std::ranges::for_each(split(lines, '\n'), log::tell);
  }
  return Exit::kOk;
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
      (words[0] != "secret" && words[0] != "kubeconfig" && words[0] != "trust")) {
    fail({.code = Exit::kUsage,
          .message = fmt::format("usage: {} generate {}", kProgramName, generate_operands())});
  }

  SettingsReader& settings = invocation.settings;
  refuse_unread_flags(settings, words[0] == "trust");
  if (words[0] == "trust") {
    return run_generate_trust(cloud, settings);
  }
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
  return {
      .name = "generate",
      .operands = generate_operands(),
      .summary =
          "Write an Argo CD cluster Secret, a kubeconfig, or what a login's receiver must trust",
      .examples =
          "argocd-k8s-auth generate secret --context aks-prod --login workloadidentity\n"
          "argocd-k8s-auth generate secret aws --cluster-name prod --server URL \\\n"
          "  --certificate-authority ca.pem --output terraform\n"
          "argocd-k8s-auth generate trust --cluster-secret prod.yaml --identity-context hub\n"
          "argocd-k8s-auth generate trust aws --cluster-name prod --role-arn ARN \\\n"
          "  --identity-from github --subject repo:org/app:environment:prod -o terraform\n",
      .settings = generate_command_settings,
      .run = run_generate};
}

}  // namespace k8s_auth::cli
