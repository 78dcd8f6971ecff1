#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/crypto/jws.h"
#include "providers/azure/inputs.h"

// Proof-of-possession tokens, which Arc clusters demand.
namespace k8s_auth::azure {

// The `u` of `u=…,k=v`. Empty when it is missing or a pair is malformed.
std::string pop_cluster(std::string_view claims);

// The cluster's ARM id when PoP is switched on, and otherwise empty.
std::string read_pop_cluster(const Inputs& inputs);

// What asks Entra for a token that is bound to `key`.
Fields pop_fields(const SigningKey& key);

// What the cluster receives: the bound token in a newly signed envelope.
Token sign_pop_token(const Token& bound, const std::string& cluster, TimePoint now);

}  // namespace k8s_auth::azure
