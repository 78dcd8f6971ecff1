
#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/text.h"
#include "providers/azure/dialects.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

// What belongs to the cluster, and so holds for every login method.
constexpr std::array kMethodIndependent{&kServerId, &kTenantId, &kCloud, &kAuthorityHost};

bool ignores_variables(const StanzaLogin& login) {
  return parse_boolean(login.flags.value_of(kFlagsOnly.flag)).value_or(false);
}

// Empty when the stanza neither names nor implies one.
std::string method_of(const StanzaLogin& login) {
  const Settings settings = login.as_settings();
  const Value method = settings.peek(kLogin);
  return !method && settings.peek(identity::kFrom) ? std::string{kLogin.fallback} : method.text;
}

void forget_old_method(StanzaLogin& login, const Layer& typed) {
  const std::string old_method = method_of(login);
  const std::string new_method = method_of({.flags = typed});
  if (old_method.empty() || old_method == new_method ||
      (new_method.empty() && typed.find(kLogin.flag) == nullptr)) {
    return;
  }
  for (const SettingTable table : {SettingTable{kSettings}, SettingTable{identity::kSettings}}) {
    for (const Setting* setting : table) {
      if (std::ranges::count(kMethodIndependent, setting) == 0) {
        login.forget(*setting);
      }
    }
  }
}

// Leaves one source for each setting, so that it no longer matters that variables beat flags.
void settle_kubelogin_order(StanzaLogin& login, const Layer& typed) {
  if (ignores_variables(login)) {
    std::erase_if(login.variables.assignments, [](const Assignment& variable) {
      const Setting* setting = setting_for_variable(kubelogin_settings(), variable.name);
      return variable.name == identity::kFrom.variables[0] ||
             (setting != nullptr && !setting->flag.empty());
    });
  }
  for (const Assignment& variable : login.variables.assignments) {
    if (const Setting* setting = setting_for_variable(kubelogin_settings(), variable.name)) {
      std::erase_if(login.flags.assignments,
                    [&](const Assignment& flag) { return flag.name == setting->flag; });
    }
  }
  if (method_of(login).empty()) {
    login.flags.assignments.push_back({.name = "login", .value = "devicecode"});
  }
  forget_old_method(login, typed);
}

void check_fit_for_pod(StanzaLogin& login, SettingsReader& settings) {
  const std::string method = method_of(login);
  if (method == "azurecli" || method == "azd") {
    const Diagnostic lack{
        .code = Exit::kInvalid,
        .message = fmt::format("the login {} runs a program that Argo CD's image lacks", method),
        .help = fmt::format("pass --login workloadidentity, or --login {} if your image adds it",
                            method)};
    if (typed_flags(settings).find(kLogin.flag) == nullptr) {
      fail(lack);
    }
    settings.warn(lack);
  }
  if (method == "devicecode" || method == "interactive") {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the login {} needs a person to sign in, so Argo CD cannot use it",
                                 method),
          .help = "choose another, such as --login workloadidentity"});
  }
}

// Argo CD's own plugin would ignore an ARM_ variable, and log in as someone else.
bool azure_keeps_flag(const StanzaLogin& login, const Setting& setting) {
  return ignores_variables(login) ||
         (setting.kind != Kind::kSecret && setting.variables[0].starts_with("ARM_"));
}

bool kubelogin_keeps_flag(const StanzaLogin& login, const Setting& setting) {
  return ignores_variables(login) || setting.kind != Kind::kSecret;
}

bool has_oidc_flag(const ExecStanza& stanza) {
  return std::ranges::any_of(stanza.arguments,
                             [](const std::string& each) { return each.starts_with("--oidc-"); });
}

// Our binary may be installed under any name, but other plugins have a get-token too.
bool is_other_get_token(const ExecStanza& stanza) {
  return !runs_us_or(stanza, "kubelogin") || has_oidc_flag(stanza);
}

}  // namespace

bool runs_kubelogin(const ExecStanza& stanza) {
  if (contains(to_lower(stanza.command), "kubelogin")) {
    return !has_oidc_flag(stanza);
  }
  return is_our_name(program_name(stanza.command)) &&
         std::ranges::count(stanza.arguments, "get-token") > 0;
}

StanzaRules stanza_rules() {
  return {.prepare = forget_old_method,
          .check_fit_for_pod = check_fit_for_pod,
          .keeps_flag = azure_keeps_flag};
}

StanzaRules kubelogin_stanza_rules() {
  return {.is_namesake = is_other_get_token,
          .replaces = runs_kubelogin,
          .prepare = settle_kubelogin_order,
          .keeps_flag = kubelogin_keeps_flag,
          .convert_settings = convert_settings,
          .converter = user_converter};
}

}  // namespace k8s_auth::azure
