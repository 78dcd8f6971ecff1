#pragma once

#include <vector>

#include "k8s_auth/providers/common/evidence.h"

// Consulting the rules: first the provider's, and then those that hold for every login.
namespace k8s_auth {

// Adds the causes that the evidence shows to `fault`, and gives it the first one's remedy.
void diagnose(Occasion occasion, Evidence evidence, Diagnostic& fault);

// The causes that show although nothing has failed.
std::vector<Diagnostic> foresee(Occasion occasion, const Evidence& evidence);

Rules common_rules();

}  // namespace k8s_auth
