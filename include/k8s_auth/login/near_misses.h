#pragma once

#include <vector>

#include "k8s_auth/providers/common/provider.h"

// What was written a little wrong, and so is passed over in silence.
namespace k8s_auth {

// Warnings of variables that no login reads, and that are close to one that `provider` does.
std::vector<Diagnostic> misspelt_variables(const Settings& settings, const Provider& provider);

// The rule for an item of a stanza's `args` that was meant as a flag, and is not read as one.
Verdict botched_argument(const Evidence& evidence);

}  // namespace k8s_auth
