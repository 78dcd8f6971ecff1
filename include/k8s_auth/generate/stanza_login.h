#pragma once

#include <string_view>

#include "k8s_auth/generate/entry.h"

namespace k8s_auth::generate {

// The provider's settings, and the common ones that a stanza may supply.
SettingList stanza_settings(const Provider& provider);

// The stanza that runs `provider`: the login of `inherited`, if any, under the command line's login
// flags and --exec-env. Secrets are left out, with a warning, unless --include-secrets is on.
ExecStanza write_stanza(const Provider& provider, const ExecStanza* inherited, Target target,
                        SettingsReader& settings);

// Whether a value may be written; it warns when not. `setting` is null for a variable that we do
// not know, and `name` is for the warning.
bool may_write(const Setting* setting, std::string_view name, std::string_view value,
               SettingsReader& settings);

}  // namespace k8s_auth::generate
