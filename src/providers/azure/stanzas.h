#pragma once

#include "k8s_auth/providers/common/stanza.h"

namespace k8s_auth::azure {

StanzaRules stanza_rules();
StanzaRules kubelogin_stanza_rules();

// Azure's kubelogin, or we in its place. Another project's OIDC plugin has the same name.
bool runs_kubelogin(const ExecStanza& stanza);

SettingList convert_settings();

// Throws when the command line is faulty. Warnings gather in `settings`.
UserConverter user_converter(SettingsReader& settings);

}  // namespace k8s_auth::azure
