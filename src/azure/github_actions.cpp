#include "k8s_auth/azure/federation.h"
#include "k8s_auth/azure/methods.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"

namespace k8s_auth::azure {

Login github_actions(const Inputs& inputs) {
  Settings& settings = inputs.settings;
  Client client = read_client(inputs);
  client.region = read_region(settings, RegionFrom::kForcedOnly);
  const Sourced credential = read_sourced(settings, kGitHubToken);
  const Request request{
      .url =
          with_query(settings.get(kGitHubUrl).text, {{"audience", std::string{kExchangeAudience}}}),
      .headers = {{"Authorization", "bearer " + std::string{trim(credential.text())}},
                  {"Accept", "application/json; api-version=2.0"},
                  {"Content-Type", "application/json"}}};
  return job_login(client, {.name = "GitHub's token service",
                            .request = request,
                            .credential = credential,
                            .member = "value",
                            .help = "give the job the permission id-token: write, and use its "
                                    "variables only while it runs"});
}

}  // namespace k8s_auth::azure
