#pragma once

#include "k8s_auth/providers/common/evidence.h"

namespace k8s_auth::aws {

Rules rules();

// source_rules.cpp: why the keys are not the ones that were meant.
Verdict beaten_source(const Evidence& evidence);
Verdict role_without_token(const Evidence& evidence);
Verdict misspelt_profile_key(const Evidence& evidence);
Verdict nodes_role(const Evidence& evidence);
Verdict expired_pod_token(const Evidence& evidence);

}  // namespace k8s_auth::aws
