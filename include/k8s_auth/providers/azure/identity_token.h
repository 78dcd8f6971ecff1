#pragma once

#include "k8s_auth/identity/sources.h"

namespace k8s_auth::azure {

// --identity-from azure: the token of a managed identity.
Login identity_token(const identity::Query& query);

}  // namespace k8s_auth::azure
