#pragma once

#include "k8s_auth/identity/sources.h"

namespace k8s_auth::gcp {

// --identity-from gcp: the ID token of the pod's or VM's service account.
Login identity_token(const identity::Query& query);

}  // namespace k8s_auth::gcp
