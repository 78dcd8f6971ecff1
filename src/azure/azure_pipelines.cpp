#include "k8s_auth/azure/federation.h"
#include "k8s_auth/azure/methods.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/azure/terraform.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"

namespace k8s_auth::azure {
namespace {

// The AzureCLI task's variables only fill what is still empty.
Sourced or_from_task(Settings& settings, Sourced value, const Setting& task_variable) {
  return value || is_switched_on(settings, kFlagsOnly) ? std::move(value)
                                                       : read_sourced(settings, task_variable);
}

}  // namespace

Login azure_pipelines(const Inputs& inputs) {
  Settings& settings = inputs.settings;
  const Sourced id = or_from_task(settings, read_client_id(inputs), kTaskClientId);
  Client client =
      read_client(inputs, or_from_task(settings, read_tenant(inputs), kTaskTenantId), id);
  client.region = read_region(settings, RegionFrom::kEitherVariable);
  const Sourced connection = or_missing(
      settings, kServiceConnection,
      or_from_task(settings, read_sourced(settings, kServiceConnection), kTaskConnection));
  const Sourced credential{&kPipelinesToken, settings.require(kPipelinesToken)};
  const Request request{
      .method = "POST",
      .url = with_query(settings.require(kPipelinesUrl).text,
                        {{"api-version", "7.1"}, {"serviceConnectionId", connection.text()}}),
      .headers = {{"Authorization", "Bearer " + std::string{trim(credential.text())}},
                  {"Content-Type", "application/json"},
                  {"X-TFS-FedAuthRedirect", "Suppress"}}};  // an error, and not a sign-in page
  return job_login(client, {.name = "Azure DevOps",
                            .request = request,
                            .credential = credential,
                            .member = "oidcToken",
                            .help = "check the service connection's id, that the pipeline may use "
                                    "it, and that SYSTEM_ACCESSTOKEN is $(System.AccessToken)"});
}

}  // namespace k8s_auth::azure
