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

}  // namespace k8s_auth
