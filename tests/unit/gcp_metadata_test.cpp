#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "attempts.h"
#include "k8s_auth/providers/gcp/provider.h"

// Everything here would reach a real metadata address, so the transport is a lambda.
namespace k8s_auth::gcp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GcpDetection : public testing::Test {
 protected:
  // Logs in on a machine with no credentials file, where the probe meets `probe`.
  Token log_in(const std::function<Response()>& probe, bool signs_of_google) {
    Io io{.transport = [&](const Request& request, const Deadline& /*deadline*/) {
      requests_.push_back(request);
      if (request.url == "http://169.254.169.254/") {
        return probe();
      }
      return Response{.status = 200,
                      .body = R"({"access_token": "ya29.detected", "expires_in": 300})",
                      .asked_at = system_now()};
    }};
    SettingsReader settings{settings_from({}), FileAccess{io.deadline}};
    return resolve_login(settings, io.now(), [=](const Deadline&) { return signs_of_google; })
        .source.fetch(io);
  }

  Diagnostic failure(const std::function<Response()>& probe) {
    try {
      log_in(probe, false);
    } catch (Error& error) {
      return error.first();
    }
    return {};
  }

  static Response unreachable() { fail({.code = Exit::kNetwork, .message = "cannot connect"}); }

  [[nodiscard]] const std::vector<Request>& requests() const { return requests_; }

 private:
  std::vector<Request> requests_;
};

TEST_F(GcpDetection, TakesTheTokenOfAServerThatAnswersAsGoogle) {
  const auto google = [] {
    return Response{.status = 200, .headers = {{"metadata-flavor", "Google"}}};
  };
  EXPECT_EQ(log_in(google, false).bearer().reveal(), "ya29.detected");
  EXPECT_EQ(requests().at(1).url,
            "http://169.254.169.254/computeMetadata/v1/instance/service-accounts/default/token"
            "?scopes=https%3A%2F%2Fwww.googleapis.com%2Fauth%2Fcloud-platform"
            "%2Chttps%3A%2F%2Fwww.googleapis.com%2Fauth%2Fuserinfo.email");
  for (const Request& request : requests()) {
    EXPECT_TRUE(request.bypass_proxy) << request.url;
  }
}

TEST_F(GcpDetection, GivesUpAfterOneShortProbeAndListsWhatWasLookedFor) {
  const Diagnostic fault = failure(unreachable);
  EXPECT_EQ(fault.code, Exit::kMissing);
  EXPECT_THAT(fault.notes,
              ElementsAre(HasSubstr("GOOGLE_APPLICATION_CREDENTIALS"),
                          HasSubstr(gcloud_home("/nonexistent", [](auto) { return ""; })),
                          HasSubstr("169.254.169.254")));
  ASSERT_EQ(requests().size(), 1U);
  EXPECT_EQ(requests()[0].retry.attempts, 1);
  EXPECT_EQ(requests()[0].retry.attempt_limit, Seconds{1});
}

TEST_F(GcpDetection, DoesNotTakeAnotherCloudsServerForGoogles) {
  EXPECT_EQ(failure([] { return Response{.status = 200, .body = "latest"}; }).code, Exit::kMissing);
  EXPECT_EQ(requests().size(), 1U);
}

TEST_F(GcpDetection, WaitsForASilentServerOnGooglesCloud) {
  EXPECT_EQ(log_in(unreachable, true).bearer().reveal(), "ya29.detected");
  EXPECT_EQ(requests().at(1).retry.attempts, std::nullopt);
  EXPECT_FALSE(requests().at(1).retry.may_be_absent);
}

}  // namespace
}  // namespace k8s_auth::gcp
