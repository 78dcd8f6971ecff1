// Who each provider says that it logs in as, before any request is sent.
#include <gtest/gtest.h>

#include <array>

#include "attempts.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/encoding.h"

namespace k8s_auth {
namespace {

// Source, account, endpoint and audience, and then the text that people see.
using Members = std::array<std::string, 5>;

Members members_of(const Identity& identity) {
  return {identity.source, identity.account, identity.endpoint, identity.audience, identity.text()};
}

Login login_of(std::string_view command, std::vector<Assignment> flags,
               std::vector<Assignment> variables = {}) {
  Attempt attempt{settings_from(std::move(variables), std::move(flags)),
                  Deadline{real_clock(), Seconds{20}}};
  attempt.configure(find_provider(command), nullptr);
  attempt.resolve();
  return attempt.login();
}

Members identity_of(std::string_view command, std::vector<Assignment> flags,
                    std::vector<Assignment> variables = {}) {
  return members_of(login_of(command, std::move(flags), std::move(variables)).identity());
}

Assignment job_token() {
  const std::string claims =
      R"({"iss":"https://ci.test","sub":"job","aud":"prod","exp":99999999999})";
  return {"ID_TOKEN", to_base64url(R"({"alg":"RS256"})") + "." + to_base64url(claims) + ".c2ln"};
}

TEST(Identity, OfATokenThatIsHandedOverComesFromItsClaims) {
  EXPECT_EQ(identity_of("jwt", {{"identity-from", "env:ID_TOKEN"}}, {job_token()}),
            (Members{"env:ID_TOKEN", "job", "https://ci.test", "prod", "job"}));
}

TEST(Identity, OfAGitHubJobHasNoAccountYetAndNoQuery) {
  EXPECT_EQ(identity_of("jwt", {{"identity-from", "github"}, {"identity-audience", "prod"}},
                        {{"ACTIONS_ID_TOKEN_REQUEST_URL", "https://github.test/token?key=hidden"},
                         {"ACTIONS_ID_TOKEN_REQUEST_TOKEN", "the job's credential"}}),
            (Members{"github", "", "https://github.test/token", "prod", ""}));
}

TEST(Identity, OfAzureIsTheApplicationAndEachStepKeepsItsOwn) {
  const Login login = login_of("azure",
                               {{"identity-from", "env:ID_TOKEN"},
                                {"client-id", "app"},
                                {"tenant-id", "tenant"},
                                {"server-id", "aks"}},
                               {job_token()});
  EXPECT_EQ(members_of(login.identity()),
            (Members{"env:ID_TOKEN", "app",
                     "https://login.microsoftonline.com/tenant/oauth2/v2.0/token", "aks", "app"}));
  EXPECT_EQ(members_of(login.source.identity),
            (Members{"env:ID_TOKEN", "job", "https://ci.test", "prod", "job"}));
}

TEST(Identity, OfAnAzurePersonHasAnAccountOnlyIfOneIsNamed) {
  std::vector<Assignment> flags{
      {"login", "devicecode"}, {"client-id", "app"}, {"tenant-id", "tenant"}, {"server-id", "aks"}};
  const std::string endpoint = "https://login.microsoftonline.com/tenant/oauth2/v2.0/token";
  EXPECT_EQ(identity_of("get-token", flags), (Members{"devicecode", "", endpoint, "aks", "app"}));
  flags.push_back({"login-hint", "alice"});
  EXPECT_EQ(identity_of("get-token", flags),
            (Members{"devicecode", "alice", endpoint, "aks", "alice"}));
}

TEST(Identity, OfAnAzureHostsOwnIsOnlyDescribed) {
  EXPECT_EQ(
      identity_of("azure", {{"login", "msi"}, {"server-id", "aks"}},
                  {{"MSI_ENDPOINT", "http://localhost:1/token"}}),
      (Members{"msi", "", "http://localhost:1/token", "aks", "the system-assigned identity"}));
}

TEST(Identity, OfAwsIsTheLastRoleAndIsForTheCluster) {
  const std::vector<Assignment> keys{{"AWS_ACCESS_KEY_ID", "AKIAONE"},
                                     {"AWS_SECRET_ACCESS_KEY", "a secret key"},
                                     {"AWS_REGION", "eu-west-1"}};
  const std::string role = "arn:aws:iam::123456789012:role/deploy";
  EXPECT_EQ(identity_of("aws", {{"cluster-name", "prod"}}, keys),
            (Members{"keys", "AKIAONE", "", "prod", "AKIAONE"}));
  EXPECT_EQ(identity_of("aws", {{"cluster-name", "prod"}, {"role-arn", role}}, keys),
            (Members{"keys", role, "https://sts.eu-west-1.amazonaws.com", "prod", role}));
}

TEST(Identity, OfAGooglePoolIsTheTokensSubject) {
  const std::string pool = "projects/1/locations/global/workloadIdentityPools/ci/providers/jobs";
  EXPECT_EQ(
      identity_of("gcp", {{"identity-from", "env:ID_TOKEN"}, {"workload-identity-provider", pool}},
                  {job_token()}),
      (Members{"env:ID_TOKEN", "job", "https://sts.googleapis.com/v1/token",
               "//iam.googleapis.com/" + pool, "job"}));
}

TEST(Identity, OfAnImpersonatedAccountReplacesTheHostsDescription) {
  const Assignment host{"GCE_METADATA_HOST", "metadata.test"};
  const std::string account = "deploy@prod.iam.gserviceaccount.com";
  EXPECT_EQ(identity_of("gcp", {}, {host}), (Members{"metadata", "", "http://metadata.test", "",
                                                     "the pod's or VM's service account"}));
  EXPECT_EQ(identity_of("gcp", {{"impersonate-service-account", account}}, {host}),
            (Members{"metadata", account,
                     "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" +
                         account + ":generateAccessToken",
                     "", account}));
}

TEST(Identity, OfAnOidcMachineIsItsClient) {
  EXPECT_EQ(identity_of("oidc", {{"oidc-issuer-url", "https://id.test"},
                                 {"oidc-client-id", "robot"},
                                 {"oidc-client-secret", "a client secret"},
                                 {"grant-type", "client-credentials"}}),
            (Members{"client-credentials", "robot", "https://id.test", "robot", "robot"}));
}

TEST(Identity, OfVaultIsTheRoleAtThePathThatIssuesTheToken) {
  EXPECT_EQ(identity_of("vault",
                        {{"identity-from", "env:ID_TOKEN"},
                         {"vault-addr", "https://vault.test"},
                         {"vault-role", "deploy"},
                         {"vault-path", "kubernetes/creds/prod"}},
                        {job_token()}),
            (Members{"env:ID_TOKEN", "deploy", "https://vault.test/v1/kubernetes/creds/prod", "",
                     "deploy"}));
}

TEST(Identity, OfArgoCdIsTheUser) {
  EXPECT_EQ(
      identity_of("argocd", {{"server", "argocd.test"}}, {{"ARGOCD_AUTH_PASSWORD", "a password"}}),
      (Members{"password", "admin", "https://argocd.test", "", "admin"}));
}

}  // namespace
}  // namespace k8s_auth
