#include <algorithm>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/doctor/checks/program.h"
#include "k8s_auth/generate/convert.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/paths.h"

namespace k8s_auth::cli {
namespace {

constexpr Setting kConvertAll{
    .flag = "all",
    .help = "also convert the users that run a plugin for EKS, GKE or OIDC",
    .kind = Kind::kSwitch};

// The provider whose logins the command's flags can change.
const Provider& converting_provider() {
  return **std::ranges::find_if(
      providers(), [](const Provider* each) { return each->stanzas.converter != nullptr; });
}

SettingList convert_command_settings() {
  SettingList settings{&kConvertAll, &kDryRun};
  append_settings(settings, converting_provider().stanzas.convert_settings());
  return settings;
}

// kubelogin's conversion leaves the command `kubelogin`, which need not be installed.
UserConverter converter_for_login(SettingsReader& settings) {
  return [&settings, convert = converting_provider().stanzas.converter(settings)](
             Json& user, const std::string& place) {
    if (!convert(user, place)) {
      return false;
    }
    const std::string command = text_at(member(user, "exec"), "command");
    if (!settings.peek(generate::kExecCommand) && !has_folder(command) &&
        doctor::look_up_program(command, settings).path.empty()) {
      user["exec"]["command"] = generate::own_command(settings);
    }
    return true;
  };
}

// With no flag for an Azure login, kubelogin's conversion would turn each one into a device code.
UserConverter converter_for_all(SettingsReader& settings) {
  const bool asks_for_login =
      std::ranges::any_of(typed_flags(settings).assignments, [](const Assignment& flag) {
        return setting_for_flag(converting_provider().settings, flag.name) != nullptr;
      });
  return [&settings, asks_for_login, convert = converting_provider().stanzas.converter(settings),
          command = settings.peek(generate::kExecCommand)
                        ? settings.get(generate::kExecCommand).text
                        : generate::own_command(settings)](Json& user, const std::string& place) {
    const bool has_new_login = (asks_for_login || !user.contains("exec")) && convert(user, place);
    return generate::convert_other_plugin(user, place, command, settings) || has_new_login;
  };
}

Exit run_convert_kubeconfig(Invocation& invocation) {
  warn_of_stray_words(invocation.settings, invocation.words.size(), "the command line");
  try {
    SettingsReader& settings = invocation.settings;
    generate::convert_kubeconfig(
        settings.is_on(kConvertAll) ? converter_for_all(settings) : converter_for_login(settings),
        settings);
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
          .summary = "Change a kubeconfig's Azure logins as kubelogin does, or replace its plugins",
          .examples =
              "argocd-k8s-auth convert-kubeconfig --login azurecli\n"
              "argocd-k8s-auth convert-kubeconfig --login workloadidentity --context prod\n"
              "argocd-k8s-auth convert-kubeconfig --all\n",
          .settings = convert_command_settings,
          .run = run_convert_kubeconfig};
}

}  // namespace k8s_auth::cli
