#pragma once

#include "k8s_auth/providers/common/provider.h"

// Other plugins' stanzas, in our terms. Every reader of a Secret or a kubeconfig goes through
// these.
namespace k8s_auth {

// Our command for the stanza's plugin, which may be this one or one that we replace. Null for any
// other.
const Provider* counterpart_of(const ExecStanza& stanza);

// Whether the stanza's arguments are another plugin's, which `provider` translates.
bool needs_translation(const Provider& provider, const ExecStanza& stanza);

// The arguments with which this program logs in as the stanza does. Throws 22 for an argument that
// has no counterpart. With `masked`, a secret's value is left out.
std::vector<std::string> equivalent_arguments(const Provider& provider, const ExecStanza& stanza,
                                              SettingsReader& settings, bool masked = false);

}  // namespace k8s_auth
