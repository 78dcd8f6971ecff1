// When a login tries again, and when it gives up.
#include <gmock/gmock.h>

#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/os/network.h"
#include "world.h"

namespace k8s_auth {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Retries = AzureWorld;

TEST_F(Retries, AreSpacedAndEndInTimeToReportTheFault) {
  server = replying(503);
  const Result result = azure({{"timeout", "8s"}});
  EXPECT_EQ(result.code, Exit::kProviderDown);
  EXPECT_THAT(result.said, HasSubstr("503"));
  // The shortest pauses pass 4 s with the tenth.
  EXPECT_THAT(requests.size(), AllOf(testing::Ge(2U), testing::Le(11U)));
  EXPECT_GE(result.took, Seconds{4});
}

TEST_F(Retries, OutlastAShortOutage) {
  for (const Transport& fault : {replying(503), Transport{breaks_off}}) {
    fail_for(Seconds{3}, fault);
    EXPECT_EQ(azure({{"no-cache", "true"}}).code, Exit::kOk);
  }
  EXPECT_EQ(issued, 2);
}

TEST_F(Retries, OutlastALongOutageOnlyWithALongerTimeout) {
  fail_for(Seconds{14}, replying(503));
  EXPECT_EQ(azure().code, Exit::kProviderDown);
  fail_for(Seconds{14}, replying(503));
  EXPECT_EQ(azure({{"timeout", "1m"}}).token, "access-1");
}

TEST_F(Retries, ObeyRetryAfterInSeconds) {
  script = {replying(429, "", {{"retry-after", "2"}})};
  EXPECT_EQ(azure().token, "access-1");
  ASSERT_EQ(requests.size(), 2U);
  EXPECT_EQ(requests[1].at - requests[0].at, Seconds{2});
}

TEST_F(Retries, ObeyRetryAfterAsADate) {
  clock.start = parse_time("2030-01-01T00:00:00Z").value();
  script = {replying(429, "", {{"retry-after", "Tue, 01 Jan 2030 00:00:02 GMT"}})};
  EXPECT_EQ(azure().token, "access-1");
  ASSERT_EQ(requests.size(), 2U);
  EXPECT_EQ(requests[1].at - requests[0].at, Seconds{2});
}

TEST_F(Retries, EndAtOnceWhenRetryAfterIsPastTheDeadline) {
  server = replying(429, "", {{"retry-after", "60"}});
  const Result result = azure();
  EXPECT_EQ(result.code, Exit::kProviderDown);
  EXPECT_EQ(result.took, Seconds{0});
}

TEST_F(Retries, EndWithTheDeadlineWhenAReplyIsSlow) {
  server = taking(Seconds{22}, entra);
  const Result result = azure();
  EXPECT_EQ(result.code, Exit::kNetwork);
  EXPECT_EQ(result.took, Seconds{20});
  EXPECT_EQ(azure({{"timeout", "700ms"}}).took, Milliseconds{700});
  EXPECT_EQ(azure({{"timeout", "2m"}}).token, "access-1");
}

// Real connections, to a port that is ours and does not listen.
class ADeadPort : public AzureWorld {
 protected:
  void SetUp() override {
    std::uint16_t port = 0;
    std::vector<Handle> closed_at_once;
    ASSERT_TRUE(listen_on_loopback(port, closed_at_once));
    address = "127.0.0.1:" + std::to_string(port);
    server = nullptr;
  }

  std::string address;
};

TEST_F(ADeadPort, IsNamedOnceTheRetriesEnd) {
  set({{"AZURE_AUTHORITY_HOST", "https://" + address + "/"}});
  const Result result = azure();
  EXPECT_EQ(result.code, Exit::kNetwork);
  EXPECT_THAT(result.said, HasSubstr("cannot connect to " + address));
}

TEST_F(ADeadPort, LeavesALoginThatNeedsTheOldTokenTimeToUseIt) {
  set({{"AZURE_AUTHORITY_HOST", "https://" + address + "/"}});
  server = entra;
  ASSERT_EQ(azure().token, "access-1");
  clock.sleep(Seconds{31});

  const std::string kubeconfig = write("home.yaml", R"(
    current-context: home
    contexts: [{name: home, context: {cluster: home, user: home}}]
    clusters: [{name: home, cluster: {server: "https://home.example.test"}}]
    users: [{name: home, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1,
                                       command: argocd-k8s-auth, args: [azure]}}}])");
  script = {replying(200, R"({"kind": "Secret", "data": {"password": "YSBwYXNzd29yZA=="}})"),
            replying(200, R"({"token": "a-session"})")};
  clock.after(Milliseconds{1}, [&] { clock.sleep(Seconds{20}); });  // the outage takes all the time
  const Result result = log_in("argocd", {{"server", "argocd.example.test"},
                                          {"kubeconfig", kubeconfig},
                                          {"password-from-secret", "argocd/admin"}});
  EXPECT_EQ(result.token, "a-session") << result.said;
  EXPECT_THAT(result.said, HasSubstr("stale"));
  EXPECT_GE(result.took, Seconds{20});
}

TEST_F(ADeadPort, TakesNoTimeFromTheNextClusterOfAFleet) {
  set({{"AZURE_AUTHORITY_HOST", "https://" + address + "/"}});
  std::vector<Cluster> fleet;
  for (const char* client : {"a", "b", "c", "d"}) {
    fleet.push_back({.server = "https://" + address,
                     .exec = ExecStanza{.command = "argocd-k8s-auth",
                                        .arguments = {"azure", "--client-id", client}}});
  }
  const doctor::Plan plan = doctor::make_plan(doctor::Depth::kConnect, settings_from(variables),
                                              Deadline{clock, Seconds{20}});
  for (const auto& result : doctor::examine_fleet(fleet, plan, 1)) {
    const Diagnostic& fault = result.steps.at("network").diagnostics.at(0);
    EXPECT_THAT(fault.message, HasSubstr("cannot connect"));  // and not that the time was up
  }
  EXPECT_GE(clock.elapsed, 4 * Seconds{10});
}

TEST_F(ADeadPort, IsNamedWhenItIsTheProxy) {
  set({{"HTTPS_PROXY", "http://" + address}});
  const Result result = azure();
  EXPECT_EQ(result.code, Exit::kNetwork);
  EXPECT_THAT(result.said, AllOf(HasSubstr("proxy"), HasSubstr(address)));
}

class Ec2Metadata : public World {
 protected:
  Ec2Metadata() {
    set({{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://metadata.example.test"},
         {"AWS_REGION", "eu-west-1"}});
    server = [this](const Request& request, const Deadline& deadline) {
      if (request.method == "PUT") {
        return gives_token(request, deadline);
      }
      if (request.headers.empty() && !allows_v1) {
        return Response{401};
      }
      return Response{200, {}, request.url.ends_with("/") ? "node" : R"({"Code": "Success",
          "AccessKeyId": "ASIANODE", "SecretAccessKey": "the-nodes/key", "Token": "its-session",
          "Expiration": "2999-01-01T00:00:00Z"})"};
    };
  }

  Result aws() { return log_in("aws", {{"cluster-name", "prod"}, {"no-cache", "true"}}); }

  void expect_the_nodes_token() {
    const Result result = aws();
    ASSERT_EQ(result.code, Exit::kOk) << result.said;
    EXPECT_THAT(from_base64url(result.token.substr(result.token.find('.') + 1)).value(),
                HasSubstr("ASIANODE"));
  }

  Transport gives_token = replying(200, "metadata-token");
  bool allows_v1 = false;
};

TEST_F(Ec2Metadata, IsWaitedForWhileItStarts) {
  for (const char* v1_is_off : {"false", "true"}) {
    set({{"AWS_EC2_METADATA_V1_DISABLED", v1_is_off}});
    for (const Transport& fault : {replying(500), Transport{breaks_off}}) {
      script.assign(4, fault);
      expect_the_nodes_token();
    }
  }
}

TEST_F(Ec2Metadata, IsWaitedForWhenItIsAlwaysSlow) {
  gives_token = taking(Milliseconds{1500}, gives_token);
  expect_the_nodes_token();
}

TEST_F(Ec2Metadata, ExplainsAHopLimitUnlessImdsV1Works) {
  gives_token = stalling();
  const Result result = aws();
  EXPECT_EQ(result.code, Exit::kMissing);
  EXPECT_THAT(result.said, HasSubstr("hop limit"));
  allows_v1 = true;
  expect_the_nodes_token();
}

TEST_F(Ec2Metadata, DoesNotBlameAHopLimitForAReplyThatIsCutShort) {
  gives_token = breaks_off;
  const Result result = aws();
  EXPECT_EQ(result.code, Exit::kNetwork);
  EXPECT_THAT(result.said, Not(HasSubstr("hop limit")));
}

class GoogleMetadata : public World {
 protected:
  GoogleMetadata() {
    set({{"GCE_METADATA_HOST", "metadata.example.test"}});
    server = replying(200, R"({"access_token": "ya29.of-the-node", "expires_in": 3599})");
  }
};

TEST_F(GoogleMetadata, OutlastsThreeSecondsOfErrors) {
  fail_for(Seconds{3}, replying(500));
  EXPECT_EQ(log_in("gcp").token, "ya29.of-the-node");
}

TEST_F(GoogleMetadata, IsWaitedForWhileItDoesNotListenYet) {
  fail_for(Seconds{3}, does_not_listen);
  EXPECT_EQ(log_in("gcp").token, "ya29.of-the-node");
}

// A real program is waited for by looking at the clock, so here each look takes a second.
struct HurryingClock : Clock {
  [[nodiscard]] Tick tick() const override { return Tick{elapsed += Seconds{1}}; }
  mutable Seconds elapsed{0};
};

TEST_F(World, ASlowProgramOfGooglesIsToldToRaiseItsOwnLimit) {
  set({{"GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1"},
       {"PATH", helpers_folder()},
       {"GOOGLE_APPLICATION_CREDENTIALS", write("account.json", R"({"type": "external_account",
          "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
          "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
          "token_url": "https://sts.googleapis.com/v1/token", "credential_source":
          {"executable": {"command": "test-helper sleep", "timeout_millis": 5000}}})")}});
  HurryingClock hurrying;
  Attempt attempt{settings_from(variables), Deadline{hurrying, Seconds{20}}};
  try {
    log_in_through(attempt, *find_provider("gcp"), does_not_listen);
    ADD_FAILURE();
  } catch (Error& error) {
    EXPECT_EQ(error.code(), Exit::kNetwork);
    EXPECT_THAT(to_line(error.first()),
                AllOf(HasSubstr("after 5s"), HasSubstr("or raise timeout_millis")));
  }
}

}  // namespace
}  // namespace k8s_auth
