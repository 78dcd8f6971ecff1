#include "k8s_auth/generate/stanza_login.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/aws/provider.h"
#include "k8s_auth/azure/provider.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/gcp/provider.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/generate/stanza_flags.h"

namespace k8s_auth::generate {
namespace {

// What belongs to the cluster, and so holds for every login method.
constexpr std::array kMethodIndependent{&azure::kServerId, &azure::kTenantId, &azure::kCloud,
                                        &azure::kAuthorityHost};

bool ignores_variables(const StanzaLogin& login) {
  return parse_boolean(login.flags.value_of(azure::kFlagsOnly.flag)).value_or(false);
}

// Argo CD's own plugin has no flags but three for AWS, so a variable keeps the entry working after
// a rollback. Where that plugin would ignore the variable and log in as someone else, a flag makes
// it fail instead.
bool goes_in_variable(const StanzaLogin& login, const Setting& setting) {
  const std::string_view variable = setting.variables[0];
  if (variable.empty() || ignores_variables(login)) {
    return false;
  }
  return setting.kind == Kind::kSecret ||
         (login.provider != &azure::get_token_provider() && setting.flag != "profile" &&
          !variable.starts_with("ARGOCD_K8S_AUTH_") && !variable.starts_with("ARM_"));
}

void forget_old_method(StanzaLogin& login) {
  for (const Setting* setting : azure::kSettings) {
    if (std::ranges::count(kMethodIndependent, setting) == 0) {
      login.forget(*setting);
    }
  }
}

void add_typed_variable(StanzaLogin& login, std::string_view assignment, const Layer& typed) {
  const std::size_t equals = assignment.find('=');
  const std::string name{assignment.substr(0, equals)};
  if (equals == std::string_view::npos || !check_variable_name(name).empty()) {
    fail({.code = Exit::kInvalid, .message = "--exec-env must be NAME=VALUE"});
  }
  if (const Setting* setting = setting_for_variable(stanza_settings(*login.provider), name)) {
    if (typed.find(setting->flag) != nullptr) {
      fail({.code = Exit::kInvalid,
            .message =
                fmt::format("--exec-env {} and --{} set the same thing", name, setting->flag)});
    }
    std::erase_if(login.flags.assignments,
                  [&](const Assignment& flag) { return flag.name == setting->flag; });
  }
  login.variables.assignments.push_back(
      {.name = name, .value = std::string{assignment.substr(equals + 1)}});
}

bool is_typed_variable(const Layer& typed, const std::string& name) {
  return std::ranges::any_of(typed.assignments, [&](const Assignment& flag) {
    return flag.name == kExecVariable.flag && flag.value.starts_with(name + "=");
  });
}

bool is_overridden(const Layer& layer, const Assignment& assignment) {
  return layer.find(assignment.name) != &assignment;
}

}  // namespace

std::array<const Provider*, 3> clouds() {
  return {&azure::provider(), &aws::provider(), &gcp::provider()};
}

SettingList stanza_settings(const Provider& provider) {
  SettingList settings{provider.settings.begin(), provider.settings.end()};
  append_settings(settings, kLoginSettings);
  std::erase_if(settings, [](const Setting* setting) { return setting->operator_only; });
  return settings;
}

void StanzaLogin::forget(const Setting& setting) {
  std::erase_if(flags.assignments,
                [&](const Assignment& flag) { return flag.name == setting.flag; });
  std::erase_if(variables.assignments, [&](const Assignment& variable) {
    return setting_for_variable(std::array{&setting}, variable.name) != nullptr;
  });
}

std::string StanzaLogin::method() const {
  const std::string flag = flags.value_of(azure::kLogin.flag);
  return flag.empty() ? variables.value_of(azure::kLogin.variables[0]) : flag;
}

void leave_kubelogin_dialect(StanzaLogin& login) {
  if (login.provider == &azure::get_token_provider()) {
    login.provider = &azure::provider();
    std::erase_if(login.flags.assignments, [](const Assignment& flag) {
      return setting_for_flag(stanza_settings(azure::provider()), flag.name) == nullptr;
    });
  }
}

void apply_typed_flags(StanzaLogin& login, SettingsReader& settings) {
  const Layer typed = typed_flags(settings);
  if (const Assignment* method = typed.find(azure::kLogin.flag);
      method != nullptr && !login.method().empty() && method->value != login.method()) {
    forget_old_method(login);
  }
  const SettingList table = stanza_settings(*login.provider);
  for (const Setting* offered : login_flags()) {
    if (typed.find(offered->flag) == nullptr) {
      continue;
    }
    const Setting* setting = setting_for_flag(table, offered->flag);
    if (setting == nullptr) {
      fail({.code = Exit::kUsage,
            .message = fmt::format("{} has no --{}", login.provider->cloud, offered->flag)});
    }
    login.forget(*setting);
    const std::vector<Value> values =
        setting->repeats() ? settings.all(*offered) : std::vector{settings.get(*offered)};
    for (const Value& value : values) {
      if (value && !typed.value_of(offered->flag).empty()) {
        login.flags.assignments.push_back(
            {.name = std::string{setting->flag}, .value = value.text});
      }
    }
  }
  for (const Assignment& flag : typed.assignments) {
    if (flag.name == kExecVariable.flag) {
      add_typed_variable(login, flag.value, typed);
    }
  }
}

bool may_write(const Setting* setting, std::string_view name, std::string_view value,
               SettingsReader& settings) {
  const bool is_secret =
      setting == nullptr || setting->kind == Kind::kSecret ||
      (setting->kind == Kind::kUrl && value.find_first_of("@?") != std::string_view::npos);
  if (!is_secret || value.empty() || settings.is_on(kIncludeSecrets)) {
    return true;
  }
  settings.warn({.message = fmt::format("left out {}, which {} a secret", name,
                                        setting == nullptr ? "may hold" : "holds"),
                 .help = "supply it where the entry is used, or pass --include-secrets"});
  return false;
}

ExecStanza to_stanza(const StanzaLogin& login, SettingsReader& settings) {
  const SettingList table = stanza_settings(*login.provider);
  ExecStanza stanza{.command = settings.get(kExecCommand).text,
                    .api_version = "client.authentication.k8s.io/v1beta1",
                    .arguments = {std::string{login.provider->command}}};
  Layer variables;
  for (const Assignment& variable : login.variables.assignments) {
    const Setting* setting = setting_for_variable(table, variable.name);
    const bool vouched_for =
        setting == nullptr && is_typed_variable(typed_flags(settings), variable.name);
    if (vouched_for || may_write(setting, variable.name, variable.value, settings)) {
      variables.assignments.push_back(variable);
    }
  }
  for (const Assignment& flag : login.flags.assignments) {
    const Setting* setting = setting_for_flag(table, flag.name);
    if (setting == nullptr) {
      settings.warn(
          {.message = fmt::format("left out --{}, which an entry cannot set", flag.name)});
    } else if ((!setting->repeats() && is_overridden(login.flags, flag)) ||
               !may_write(setting, "--" + flag.name, flag.value, settings)) {
      continue;
    } else if (goes_in_variable(login, *setting)) {
      variables.assignments.push_back(
          {.name = std::string{setting->variables[0]}, .value = flag.value});
    } else {
      append_flag(stanza.arguments, *setting, flag.value);
    }
  }
  std::ranges::copy_if(variables.assignments, std::back_inserter(stanza.environment),
                       [&](const Assignment& each) { return !is_overridden(variables, each); });
  return stanza;
}

}  // namespace k8s_auth::generate
