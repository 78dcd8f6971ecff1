#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth {

std::span<const Provider* const> providers();
const Provider* find_provider(std::string_view command);

// The providers that log in to a cluster, less their dialects.
std::vector<const Provider*> clouds();

// Their commands, as in "azure, aws or gcp".
std::string list_clouds(std::string_view last_separator, std::string_view separator = ", ");

// The provider's settings and the common ones; every provider's when it is null.
SettingList settings_of(const Provider* provider);

// The login that a stanza asks for. Null when it runs another plugin or another command.
const Provider* provider_of(const ExecStanza& stanza);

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
