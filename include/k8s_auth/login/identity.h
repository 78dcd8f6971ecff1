#pragma once

#include "k8s_auth/provider/provider.h"

namespace k8s_auth {

// The provider's own login, or with --identity-from that source's token exchanged at the provider.
// Throws the faults of the settings.
Login resolve_login(const Provider& provider, SettingsReader& settings, const Io& io);

}  // namespace k8s_auth
