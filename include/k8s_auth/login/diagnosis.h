#pragma once

#include <vector>

#include "k8s_auth/providers/common/evidence.h"
#include "k8s_auth/providers/common/provider.h"

// Consulting the rules: first the provider's, and then those that hold for every login.
namespace k8s_auth {

// Adds the causes that the evidence shows to `fault`, and gives it the first one's remedy.
void diagnose(Occasion occasion, Evidence evidence, Diagnostic& fault);

// The causes that show although nothing has failed.
std::vector<Diagnostic> foresee(Occasion occasion, const Evidence& evidence);

// Warnings of variables that no login reads, and that are close to one that `provider` does.
std::vector<Diagnostic> misspelt_variables(const Settings& settings, const Provider& provider);

// The rule for an item of a stanza's `args` that was meant as a flag, and is not read as one.
Verdict botched_argument(const Evidence& evidence);

}  // namespace k8s_auth
