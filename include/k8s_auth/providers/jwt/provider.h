#pragma once

#include "k8s_auth/identity/sources.h"
#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::jwt {

const Provider& provider();

// What stands in the place of an exchange, when the cluster takes the identity token itself.
// For a token from a file or a variable, which is never cached. Throws 23 if it is of no use.
Login hand_over_at_once(Login identity, const identity::Query& query);

// For a token that a service is asked for, which is cached as an exchange's result is.
Login hand_over(Login identity);

}  // namespace k8s_auth::jwt
