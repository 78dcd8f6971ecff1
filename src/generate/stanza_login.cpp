#include <fmt/core.h>

#include <algorithm>

#include "generate/writers.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::generate {
namespace {

Value other_credential(const Provider& provider, const Settings& settings) {
  return provider.other_credential != nullptr ? provider.other_credential(settings) : Value{};
}

// An env file or a variable of ours gives way to a flag, but may beat the flag's variable.
bool has_rival_to_variables(const StanzaLogin& login) {
  return login.flags.find(kEnvFile.flag) != nullptr ||
         std::ranges::any_of(login.variables.assignments, [](const Assignment& variable) {
           return variable.name.starts_with("ARGOCD_K8S_AUTH_");
         });
}

// Argo CD's own plugin has hardly any flags, so a variable keeps the entry working after a
// rollback. Where that plugin would ignore the variable and log in as someone else, a flag makes it
// fail.
bool goes_in_variable(const Provider& provider, const StanzaLogin& login, const Setting& setting) {
  const std::string_view variable = setting.variables[0];
  const auto keeps_flag = provider.stanzas.keeps_flag;
  if (variable.empty() || (keeps_flag != nullptr && keeps_flag(login, setting))) {
    return false;
  }
  // A host stands beside the entry's own secret. Without one it is a flag, so that a login can tell
  // that it replaces the host of the pod's secret.
  SettingList credentials{provider.settings.begin(), provider.settings.end()};
  std::erase_if(credentials, [&](const Setting* each) { return each->goes_to != &setting; });
  if (!credentials.empty()) {
    return std::ranges::any_of(credentials, [&](const Setting* each) {
      return each->kind == Kind::kSecret && login.as_settings().peek(*each);
    });
  }
  return setting.kind == Kind::kSecret ||
         (!variable.starts_with("ARGOCD_K8S_AUTH_") && !has_rival_to_variables(login) &&
          login.flags.value_of(identity::kFrom.flag).empty());
}

// For the same reason, --identity-from is written as a flag even where a variable supplied it.
void make_identity_from_a_flag(const Provider& provider, StanzaLogin& login,
                               const FileAccess& files) {
  if (login.variables.find(identity::kFrom.variables[0]) == nullptr) {
    return;
  }
  SettingsReader reader{login.as_settings(), files};
  const Settings settings =
      provider.adapt != nullptr ? provider.adapt(reader) : login.as_settings();
  if (const Value source = settings.peek(identity::kFrom);
      source && !other_credential(provider, settings)) {
    login.forget(identity::kFrom);
    login.flags.assignments.push_back(
        {.name = std::string{identity::kFrom.flag}, .value = source.text});
  }
}

// A typed --identity-from replaces the context's credential, and the other way round.
void forget_old_credential(const Provider& provider, StanzaLogin& login, const Layer& typed) {
  if (other_credential(provider, Settings{}.with(typed))) {
    for (const Setting* setting : {&identity::kFrom, &identity::kAudience,
                                   &identity::kHomeKubeconfig, &identity::kHomeContext}) {
      login.forget(*setting);
    }
  } else if (!typed.value_of(identity::kFrom.flag).empty()) {
    for (const Setting* setting : provider.settings) {
      if (other_credential(provider, login.as_settings()).source ==
          fmt::format("--{}", setting->flag)) {
        login.forget(*setting);
      }
    }
  }
}

StanzaLogin import_login(const Provider& provider, const ExecStanza& stanza,
                         SettingsReader& settings) {
  const StanzaRules& rules = provider.stanzas;
  StanzaLogin login{.flags = needs_translation(provider, stanza)
                                 ? rules.translate(stanza, settings)
                                 : read_all_flags(stanza, settings_of(&provider)),
                    .variables = {.assignments = stanza.environment}};
  if (rules.prepare != nullptr) {
    rules.prepare(login, typed_flags(settings));
  }
  forget_old_credential(provider, login, typed_flags(settings));
  return login;
}

void add_typed_variable(SettingTable table, StanzaLogin& login, std::string_view assignment,
                        const Layer& typed) {
  const std::size_t equals = assignment.find('=');
  const bool removes = equals == std::string_view::npos && assignment.ends_with('-');
  const std::string name{assignment.substr(0, removes ? assignment.size() - 1 : equals)};
  if ((equals == std::string_view::npos && !removes) || !check_variable_name(name).empty()) {
    fail({.code = Exit::kInvalid, .message = "--exec-env must be NAME=VALUE, or NAME- to remove"});
  }
  std::erase_if(login.variables.assignments,
                [&](const Assignment& variable) { return variable.name == name; });
  if (removes) {
    return;
  }
  if (const Setting* setting = setting_for_variable(table, name)) {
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

void apply_typed_flags(const Provider& provider, StanzaLogin& login, SettingsReader& settings) {
  const Layer typed = typed_flags(settings);
  const SettingList table = stanza_settings(provider);
  for (const Setting* offered : login_flags()) {
    if (typed.find(offered->flag) == nullptr) {
      continue;
    }
    const Setting* setting = setting_for_flag(table, offered->flag);
    if (setting == nullptr) {
      fail({.code = Exit::kUsage,
            .message = fmt::format("{} has no --{}", provider.cloud, offered->flag)});
    }
    if (!setting->repeats() &&
        std::ranges::count(typed.assignments, offered->flag, &Assignment::name) > 1) {
      settings.warn({.message = fmt::format("only the last --{} is written", offered->flag),
                     .help = "give it once; separate a list's items with commas"});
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
      add_typed_variable(table, login, flag.value, typed);
    }
  }
}

// They send the client's run to another file or context, which holds the real login.
bool names_another_login(std::string_view flag) {
  constexpr std::array kPointers{&kClusterSecret, &kKubeconfig, &kContext};
  return setting_for_flag(kPointers, flag) != nullptr;
}

// A switch that is off is not written, so no variable must be left to turn it on.
bool has_switch_flag(const StanzaLogin& login, const Setting* setting) {
  return setting != nullptr && setting->kind == Kind::kSwitch &&
         login.flags.find(setting->flag) != nullptr;
}

// A source of identity tokens may read another cloud's variables.
const Setting* declaration_of(std::string_view variable, const Provider& provider) {
  const Setting* setting = setting_for_variable(stanza_settings(provider), variable);
  for (const Provider* cloud : clouds()) {
    setting = setting != nullptr ? setting : setting_for_variable(cloud->settings, variable);
  }
  return setting;
}

ExecStanza to_stanza(const Provider& provider, const StanzaLogin& login, SettingsReader& settings) {
  const SettingList table = stanza_settings(provider);
  ExecStanza stanza{.command = settings.get(kExecCommand).text,
                    .api_version = std::string{kExecApiV1Beta1},
                    .arguments = {std::string{provider.command}},
                    .provides_cluster_info = settings.is_on(kClusterInfo)};
  Layer variables;
  for (const Assignment& variable : login.variables.assignments) {
    const Setting* setting = declaration_of(variable.name, provider);
    const bool is_token = login.flags.value_of(identity::kFrom.flag) == "env:" + variable.name;
    if (setting != nullptr || is_token ||
        !is_typed_variable(typed_flags(settings), variable.name)) {
      guard_secret(setting, variable, fmt::format("--exec-env {}-", variable.name), settings);
    }
    if (!has_switch_flag(login, setting)) {
      variables.assignments.push_back(variable);
    }
  }
  for (const Assignment& flag : login.flags.assignments) {
    const Setting* setting = setting_for_flag(table, flag.name);
    if (names_another_login(flag.name)) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("the context takes its login from --{}", flag.name),
            .help = "generate from the context that has the login, or write the entry from flags"});
    }
    if (setting == nullptr) {
      settings.warn(
          {.message = fmt::format("left out --{}, which an entry cannot set", flag.name)});
    } else if (setting->repeats() || !is_overridden(login.flags, flag)) {
      guard_secret(setting, {"--" + flag.name, flag.value}, fmt::format("--{}=", flag.name),
                   settings);
      if (goes_in_variable(provider, login, *setting)) {
        variables.assignments.push_back(
            {.name = std::string{setting->variables[0]}, .value = flag.value});
      } else {
        append_flag(stanza.arguments, *setting, flag.value);
      }
    }
  }
  settings.raise_faults();
  std::ranges::copy_if(variables.assignments, std::back_inserter(stanza.environment),
                       [&](const Assignment& each) { return !is_overridden(variables, each); });
  return stanza;
}

}  // namespace

SettingList stanza_settings(const Provider& provider) {
  SettingList settings = settings_of(&provider);
  std::erase_if(settings, [](const Setting* setting) { return setting->operator_only; });
  return settings;
}

ExecStanza write_stanza(const Provider& provider, const ExecStanza* inherited, Target target,
                        SettingsReader& settings) {
  StanzaLogin login =
      inherited != nullptr ? import_login(provider, *inherited, settings) : StanzaLogin{};
  apply_typed_flags(provider, login, settings);
  settings.raise_faults();
  make_identity_from_a_flag(provider, login, settings.files());
  if (target != Target::kSecret) {
    return to_stanza(provider, login, settings);
  }
  // A Secret leaves any dialect for the cloud's own command, whose exit codes tell the cause.
  const Provider& cloud = *find_provider(provider.cloud);
  if (&cloud != &provider) {
    std::erase_if(
        login.flags.assignments, [table = stanza_settings(cloud)](const Assignment& flag) {
          return setting_for_flag(table, flag.name) == nullptr && !names_another_login(flag.name);
        });
    // The dialect ignored these, and the cloud's command would not.
    std::erase_if(login.variables.assignments, [&](const Assignment& variable) {
      return setting_for_variable(provider.settings, variable.name) == nullptr &&
             setting_for_variable(cloud.settings, variable.name) != nullptr &&
             !is_typed_variable(typed_flags(settings), variable.name);
    });
  }
  if (cloud.stanzas.check_fit_for_pod != nullptr) {
    cloud.stanzas.check_fit_for_pod(login, settings);
  }
  return to_stanza(cloud, login, settings);
}

void guard_secret(const Setting* setting, const Assignment& given, std::string_view removal,
                  SettingsReader& settings) {
  const bool is_secret =
      setting == nullptr || setting->kind == Kind::kSecret ||
      (setting->kind == Kind::kUrl && given.value.find_first_of("@?") != std::string::npos);
  if (is_secret && !given.value.empty() && !settings.is_on(kIncludeSecrets)) {
    settings.note_fault(
        {.code = Exit::kInvalid,
         .message = fmt::format("{} {} a secret, and the login may depend on it", given.name,
                                setting == nullptr ? "may hold" : "holds"),
         .help =
             fmt::format("pass --include-secrets to write it, or `{}` to leave it out", removal)});
  }
}

}  // namespace k8s_auth::generate
