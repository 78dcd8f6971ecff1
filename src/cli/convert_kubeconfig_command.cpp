#include "k8s_auth/base/log.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/generate/convert.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"

namespace k8s_auth::cli {
namespace {

Exit run_convert_kubeconfig(Invocation& invocation) {
  warn_of_stray_words(invocation.settings, invocation.words.size(), "the command line");
  try {
    generate::convert_kubeconfig(kubelogin().stanzas.converter(invocation.settings),
                                 invocation.settings);
  } catch (const Error& error) {
    log::failure(error);
    return Exit::kUsage;  // kubelogin's code for every failure
  }
  for (const Diagnostic& warning : invocation.settings.take_warnings()) {
    log::warning(warning);
  }
  return Exit::kOk;
}

}  // namespace

Command convert_kubeconfig_command() {
  return {.name = "convert-kubeconfig",
          .summary = "Change the login of a kubeconfig's Azure users, as kubelogin does",
          .examples =
              "argocd-k8s-auth convert-kubeconfig --login azurecli\n"
              "argocd-k8s-auth convert-kubeconfig --login workloadidentity --context prod\n",
          .settings = kubelogin().stanzas.convert_settings,
          .run = run_convert_kubeconfig};
}

}  // namespace k8s_auth::cli
