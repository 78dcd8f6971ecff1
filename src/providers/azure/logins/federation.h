#pragma once

#include "k8s_auth/providers/common/federation.h"
#include "providers/azure/entra.h"

namespace k8s_auth::azure {

// The application of an Azure Pipelines job, which its AzureCLI task may name.
Client read_pipelines_client(const Inputs& inputs);

// Trades another issuer's token for Entra's.
Exchanger entra_exchanger(const Client& client);

}  // namespace k8s_auth::azure
