#pragma once

#include "k8s_auth/identity/sources.h"

namespace k8s_auth::aws {

// --identity-from aws: a token that STS issues to the ambient AWS identity.
Login identity_token(const identity::Query& query);

}  // namespace k8s_auth::aws
