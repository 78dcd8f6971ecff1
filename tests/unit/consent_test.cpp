#include "k8s_auth/login/consent.h"

#include <gtest/gtest.h>

#include "attempts.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth {
namespace {

bool needs_a_yes(const std::string& url) {
  Consent consent{settings_from({}), [](const std::string& /*question*/) { return true; }};
  return consent.permit(Request{.url = url}, {}, "a credential");
}

TEST(Consent, IsNotNeededForACloudsOwnHost) {
  for (const std::string host :
       {"sts.amazonaws.com", "sts.eu-west-1.amazonaws.com", "sts-fips.us-east-2.api.aws",
        "sts.cn-north-1.amazonaws.com.cn", "portal.sso.eu-west-1.amazonaws.com",
        "oidc.us-gov-west-1.amazonaws.com", "eu-west-1.signin.aws.amazon.com",
        "a.gr7.eu-west-1.eks.amazonaws.com", "login.microsoftonline.com", "login.chinacloudapi.cn",
        "westeurope.login.microsoft.com", "a.hcp.westeurope.azmk8s.io", "oauth2.googleapis.com",
        "sts.googleapis.com", "iamcredentials.googleapis.com", "a.europe-west1.gke.goog"}) {
    EXPECT_FALSE(needs_a_yes("https://" + host + "/path")) << host;
    EXPECT_TRUE(needs_a_yes("http://" + host + "/path")) << host;
  }
  EXPECT_FALSE(needs_a_yes("http://169.254.169.254/metadata"));
}

TEST(Consent, IsNeededForAHostThatACloudsCustomerCanHave) {
  for (const std::string host :
       {"sts.s3.amazonaws.com", "oidc.s3-website-us-east-1.amazonaws.com",
        "a.execute-api.eu-west-1.amazonaws.com", "ec2-203-0-113-1.compute-1.amazonaws.com",
        "storage.googleapis.com", "sts.storage.googleapis.com", "a.azurewebsites.net",
        "sts.amazonaws.com.example.test", "not-login.microsoftonline.com.example.test",
        "login.microsoftonline.com@example.test", "169.254.1.1"}) {
    EXPECT_TRUE(needs_a_yes("https://" + host + "/path")) << host;
  }
}

// A new provider's secrets must not be able to follow an address that a Secret replaces.
TEST(Custody, EachSecretNamesItsHostUnlessItIsACloudsOrHoldsItsHost) {
  for (const Provider* provider : providers()) {
    for (const Setting* setting : provider->settings) {
      if (setting->kind == Kind::kSecret && provider->server_domains.empty() &&
          setting->name() != "ARGOCD_OPTS") {
        EXPECT_NE(setting->goes_to, nullptr) << setting->name();
      }
    }
  }
}

}  // namespace
}  // namespace k8s_auth
