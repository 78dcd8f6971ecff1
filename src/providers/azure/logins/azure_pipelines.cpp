#include "k8s_auth/identity/sources.h"
#include "providers/azure/logins/federation.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"
#include "providers/azure/terraform.h"

namespace k8s_auth::azure {

Client read_pipelines_client(const Inputs& inputs) {
  // The AzureCLI task's variables only fill what is still empty.
  const auto or_from_task = [&](Sourced value, const Setting& variable) {
    return value ? std::move(value) : read_sourced(inputs.settings, variable);
  };
  const Sourced id = or_from_task(read_client_id(inputs), kTaskClientId);
  Client client = read_client(inputs, or_from_task(read_tenant(inputs), kTaskTenantId), id);
  client.region = read_region(inputs.settings, RegionFrom::kEitherVariable);
  return client;
}

Login azure_pipelines(const Inputs& inputs) {
  const Client client = read_pipelines_client(inputs);
  return federate(identity::azure_pipelines({inputs.settings, inputs.io}), entra_exchanger(client));
}

}  // namespace k8s_auth::azure
