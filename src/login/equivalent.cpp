#include "k8s_auth/login/equivalent.h"

#include "k8s_auth/login/providers.h"

namespace k8s_auth {

const Provider* counterpart_of(const ExecStanza& stanza) {
  for (const Provider* provider : providers()) {
    if (needs_translation(*provider, stanza)) {
      return provider;
    }
  }
  return provider_of(stanza);
}

bool needs_translation(const Provider& provider, const ExecStanza& stanza) {
  return provider.stanzas.translate != nullptr && provider.stanzas.replaces(stanza);
}

std::vector<std::string> equivalent_arguments(const Provider& provider, const ExecStanza& stanza,
                                              SettingsReader& settings, bool masked) {
  const SettingList table = settings_of(&provider);
  const Layer flags = needs_translation(provider, stanza)
                          ? provider.stanzas.translate(stanza, settings)
                          : read_all_flags(stanza, table);
  std::vector<std::string> arguments{std::string{provider.command}};
  for (const Assignment& flag : flags.assignments) {
    if (const Setting* setting = setting_for_flag(table, flag.name)) {
      append_flag(arguments, *setting, masked ? shown_value(*setting, flag.value) : flag.value);
    }
  }
  return arguments;
}

}  // namespace k8s_auth
