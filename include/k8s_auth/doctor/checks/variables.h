#pragma once

#include <vector>

#include "k8s_auth/providers/common/provider.h"
#include "k8s_auth/settings/reader.h"

// What the layers hold that a login would pass over in silence.
namespace k8s_auth::doctor {

// Secrets in a stanza's `args`, which any process on the machine can read.
std::vector<Diagnostic> exposed_secrets(const Settings& settings, const Provider& provider);

// The cloud that the flags and variables speak of most. Throws 1 when none stands out.
const Provider& likely_provider(const Settings& settings);

}  // namespace k8s_auth::doctor
