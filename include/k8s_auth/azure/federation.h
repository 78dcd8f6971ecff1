#pragma once

#include "k8s_auth/azure/entra.h"
#include "k8s_auth/provider/federated_token.h"

// Trading another issuer's token for Entra's.
namespace k8s_auth::azure {

inline constexpr std::string_view kExchangeAudience = "api://AzureADTokenExchange";

// A refusal says what was presented, and how to register it.
Token exchange_federated(const Client& client, const FederatedToken& token, Io& io);

// A CI system's service that issues a federated token to the running job.
struct JobTokenSource {
  std::string_view name;  // "GitHub's token service"
  Request request;
  Sourced credential;       // the job's own, which `request` carries
  std::string_view member;  // of the reply
  std::string_view help;    // for a refusal
};

Login job_login(const Client& client, const JobTokenSource& source);

}  // namespace k8s_auth::azure
