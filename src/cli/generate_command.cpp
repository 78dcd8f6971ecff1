#include <fmt/core.h>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/render.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth::cli {
namespace {

std::string_view generate_operands() {
  static const std::string operands = "secret|kubeconfig [" + list_clouds("|", "|") + "]";
  return operands;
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
  const std::string text = generate::generate_entry(target, cloud, settings);
  for (const Diagnostic& warning : settings.take_warnings()) {
    log::warning(warning);
  }
  if (const Value file = settings.get(kOutputFile)) {
    write_atomically(file.text, text, 0600);
  } else {
    print(text);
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
          .settings = generate::generate_settings,
          .run = run_generate};
}

}  // namespace k8s_auth::cli
