#include "k8s_auth/identity/settings.h"
#include "k8s_auth/identity/sources.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::identity {

Login azure_pipelines(const Query& query) {
  SettingsReader& settings = query.settings;
  const bool from_task = !settings.peek(kServiceConnection) && settings.peek(kTaskConnection);
  const Value connection = settings.require(from_task ? kTaskConnection : kServiceConnection);
  const Value credential = settings.require(kPipelinesToken);
  const Request request{
      .method = "POST",
      .url = with_query(settings.require(kPipelinesUrl).text,
                        {{"api-version", "7.1"}, {"serviceConnectionId", connection.text}}),
      .headers = {{"Authorization", "Bearer " + std::string{trim(credential.text)}},
                  {"Content-Type", "application/json"},
                  {"X-TFS-FedAuthRedirect", "Suppress"}}};  // an error, and not a sign-in page
  return job_token({.name = "Azure DevOps",
                    .request = request,
                    .member = "oidcToken",
                    .refusal = {.setting = std::string{kPipelinesToken.name()},
                                .origin = credential.origin,
                                .help = "check the service connection's id, that the pipeline may "
                                        "use it, and that SYSTEM_ACCESSTOKEN is "
                                        "$(System.AccessToken)"}});
}

}  // namespace k8s_auth::identity
