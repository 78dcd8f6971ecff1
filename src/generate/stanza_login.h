#pragma once

#include <string_view>

#include "k8s_auth/generate/entry.h"

namespace k8s_auth::generate {

// The provider's settings, and the common ones that a stanza may supply.
SettingList stanza_settings(const Provider& provider);

// The stanza that runs `provider`: the login of `inherited`, if any, under the command line's login
// flags and --exec-env. A secret is refused unless --include-secrets is on.
ExecStanza write_stanza(const Provider& provider, const ExecStanza* inherited, Target target,
                        SettingsReader& settings);

// Notes a fault if `given` is a secret and --include-secrets is off. Leaving it out could make the
// entry log in as someone else, so the user must ask for that, with the flag in `removal`.
// `setting` is null for a variable that we do not know.
void guard_secret(const Setting* setting, const Assignment& given, std::string_view removal,
                  SettingsReader& settings);

}  // namespace k8s_auth::generate
