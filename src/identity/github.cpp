#include "k8s_auth/identity/settings.h"
#include "k8s_auth/identity/sources.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::identity {

Login github(const Query& query) {
  const Value url = query.settings.require(kGitHubUrl);
  const Value credential = query.settings.require(kGitHubToken);
  return job_token(
      {.name = "GitHub's token service",
       .request = {.url = with_query(url.text, {{"audience", query.audience}}),
                   .headers = {{"Authorization", "bearer " + std::string{trim(credential.text)}},
                               {"Accept", "application/json; api-version=2.0"},
                               {"Content-Type", "application/json"}}},
       .audience = query.audience,
       .member = "value",
       .refusal = {.setting = std::string{kGitHubToken.name()},
                   .origin = credential.origin,
                   .help = "give the job the permission id-token: write, and use its variables "
                           "only while it runs"}});
}

}  // namespace k8s_auth::identity
