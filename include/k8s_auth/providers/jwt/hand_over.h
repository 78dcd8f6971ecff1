#pragma once

#include "k8s_auth/identity/sources.h"

// What stands in the place of an exchange, when the cluster takes the identity token itself.
namespace k8s_auth::jwt {

// For a token from a file or a variable, which is never cached. Throws 23 if it is of no use.
Login hand_over_at_once(Login identity, const identity::Query& query);

// For a token that a service is asked for, which is cached as an exchange's result is.
Login hand_over(Login identity);

}  // namespace k8s_auth::jwt
