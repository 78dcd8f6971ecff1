#pragma once

#include "k8s_auth/azure/entra.h"
#include "k8s_auth/provider/federated_token.h"

// Trading another issuer's token for Entra's.
namespace k8s_auth::azure {

inline constexpr std::string_view kExchangeAudience = "api://AzureADTokenExchange";

// A refusal says what was presented, and how to register it.
Token exchange_federated(const Client& client, const FederatedToken& token, Io& io);

}  // namespace k8s_auth::azure
