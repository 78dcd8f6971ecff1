#pragma once

#include "k8s_auth/providers/common/evidence.h"

namespace k8s_auth::azure {

Rules rules();

// federation_rules.cpp: why workload identity fails.
Verdict unannotated_account(const Evidence& evidence);
Verdict issuer_hidden_from_entra(const Evidence& evidence);
Verdict another_clouds_audience(const Evidence& evidence);
Verdict unregistered_token(const Evidence& evidence);

}  // namespace k8s_auth::azure
