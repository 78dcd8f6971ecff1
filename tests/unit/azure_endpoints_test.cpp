// The real clouds' addresses, which no test may contact, seen through an injected transport.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "attempts.h"
#include "k8s_auth/providers/azure/provider.h"
#include "k8s_auth/util/text.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

struct AzureRun {
  std::vector<std::string> urls;
  std::vector<Diagnostic> warnings;
};

// A service principal's login, with these variables and flags laid over it.
AzureRun run_azure(const std::vector<Assignment>& variables,
                   const std::vector<Assignment>& flags = {},
                   const Provider& command = provider()) {
  std::vector<Assignment> environment{{"AAD_LOGIN_METHOD", "spn"},
                                      {"AZURE_CLIENT_ID", "client"},
                                      {"AZURE_TENANT_ID", "tenant"},
                                      {"AZURE_CLIENT_SECRET", "a client secret"}};
  environment.insert(environment.end(), variables.begin(), variables.end());
  Attempt attempt{settings_from(environment, flags), Deadline{real_clock(), Seconds{20}}};
  AzureRun run;
  log_in_through(attempt, command, [&run](const Request& request, const Deadline&) {
    run.urls.push_back(request.url);
    return Response{.status = 200,
                    .body = contains(request.url, "/compute/location")
                                ? "northeurope"
                                : R"({"access_token": "an-access-token", "expires_in": 3599})",
                    .asked_at = system_now()};
  });
  run.warnings = attempt.settings().take_warnings();
  return run;
}

auto asks_only(const std::string& host) {
  return testing::ElementsAre("https://" + host + "/tenant/oauth2/v2.0/token");
}

TEST(AzureEndpoints, EachCloudHasItsAuthority) {
  const Fields clouds{{"", "login.microsoftonline.com"},
                      {"AzureCloud", "login.microsoftonline.com"},
                      {"azurepublic", "login.microsoftonline.com"},
                      {"AzureUSGovernment", "login.microsoftonline.us"},
                      {"AZUREUSGOVERNMENTCLOUD", "login.microsoftonline.us"},
                      {"usgovernment", "login.microsoftonline.us"},
                      {"china", "login.chinacloudapi.cn"},
                      {"AzureChina", "login.chinacloudapi.cn"},
                      {"AzureChinaCloud", "login.chinacloudapi.cn"}};
  for (const auto& [name, host] : clouds) {
    const AzureRun run = run_azure({{"AAD_ENVIRONMENT_NAME", name}});
    EXPECT_THAT(run.urls, asks_only(host)) << name;
    EXPECT_THAT(run.warnings, testing::IsEmpty()) << name;
  }
}

TEST(AzureEndpoints, TerraformsCloudNeedsAnOptInAndYieldsToTheFlag) {
  const std::vector<Assignment> china{{"ARM_ENVIRONMENT", "china"},
                                      {"ARM_CLIENT_ID", "client"},
                                      {"ARM_TENANT_ID", "tenant"},
                                      {"ARM_CLIENT_SECRET", "s3cret"}};
  const Assignment opt_in{"use-azurerm-env-vars", "true"};
  EXPECT_THAT(run_azure(china).urls, asks_only("login.microsoftonline.com"));
  EXPECT_THAT(run_azure(china, {opt_in}).urls, asks_only("login.chinacloudapi.cn"));
  EXPECT_THAT(run_azure(china, {opt_in, {"environment", "AzureUSGovernment"}}).urls,
              asks_only("login.microsoftonline.us"));
}

TEST(AzureEndpoints, GetTokenReadsTheAuthorityVariableOnlyForWorkloadIdentity) {
  const std::vector<Assignment> variables{{"AZURE_AUTHORITY_HOST", "https://login.example.test"},
                                          {"AAD_ENVIRONMENT_NAME", "AzureChinaCloud"}};
  EXPECT_THAT(run_azure(variables).urls, asks_only("login.example.test"));
  EXPECT_THAT(run_azure(variables, {{"server-id", "server"}}, get_token_provider()).urls,
              asks_only("login.microsoftonline.com"));
}

TEST(AzureEndpoints, ARegionPrefixesTheHost) {
  const Assignment region{"AZURE_REGIONAL_AUTHORITY_NAME", "westus2"};
  const Assignment forced{"MSAL_FORCE_REGION", "eastus"};
  EXPECT_THAT(run_azure({region, forced}).urls, asks_only("westus2.login.microsoft.com"));
  EXPECT_THAT(run_azure({forced, {"AAD_ENVIRONMENT_NAME", "AzureUSGovernment"}}).urls,
              asks_only("eastus.login.microsoftonline.us"));
  EXPECT_THROW(run_azure({{region.name, "other.example.test/"}}), Error);
}

TEST(AzureEndpoints, ARegionIsDetected) {
  const Assignment detect{"AZURE_REGIONAL_AUTHORITY_NAME", "TryAutoDetect"};
  EXPECT_THAT(run_azure({detect, {"REGION_NAME", "West Europe"}}).urls,
              asks_only("westeurope.login.microsoft.com"));
  EXPECT_THAT(
      run_azure({detect}).urls,
      testing::ElementsAre(testing::StartsWith("http://169.254.169.254/metadata/instance/"),
                           testing::StartsWith("https://northeurope.login.microsoft.com/")));
}

TEST(AzureEndpoints, AdfsHasNoVersionInItsPath) {
  EXPECT_THAT(
      run_azure({{"AZURE_TENANT_ID", "adfs"}, {"AZURE_AUTHORITY_HOST", "https://fs.example.test/"}})
          .urls,
      testing::ElementsAre("https://fs.example.test/adfs/oauth2/token"));
}

TEST(AzureMethods, EachChoiceHasALogin) {
  for (const std::string_view name : split(kLogin.choices, '|')) {
    const Io io;
    SettingsReader settings{settings_from({{"AAD_LOGIN_METHOD", std::string{name}}}),
                            FileAccess{io.deadline, true}};
    EXPECT_EQ(provider().resolve(settings, io).method, name);
  }
}

}  // namespace
}  // namespace k8s_auth::azure
