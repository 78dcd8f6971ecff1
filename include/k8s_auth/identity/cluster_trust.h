#pragma once

#include "k8s_auth/providers/common/evidence.h"

namespace k8s_auth::identity {

// A rule for the 401 of a cluster that must trust the token's issuer by its own configuration. It
// shows the token's claims, and the AuthenticationConfiguration that accepts them.
Verdict untrusted_issuer(const Evidence& evidence);

}  // namespace k8s_auth::identity
