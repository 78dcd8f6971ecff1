// The pace of the device grant, and what follows a refresh that fails.
#include <gmock/gmock.h>

#include "k8s_auth/cache/sign_ins.h"
#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/data/json.h"
#include "world.h"

namespace k8s_auth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A person on a device, who signs in at once unless `grants` says otherwise.
class OidcWorld : public World {
 protected:
  OidcWorld() {
    set({{"ARGOCD_K8S_AUTH_OIDC_ISSUER_URL", kIssuer},
         {"ARGOCD_K8S_AUTH_OIDC_CLIENT_ID", "kubectl"},
         {"ARGOCD_K8S_AUTH_GRANT_TYPE", "device-code"},
         {"ARGOCD_K8S_AUTH_SKIP_OPEN_BROWSER", "true"}});
    server = std::bind_front(&OidcWorld::provide, this);
    testing::internal::CaptureStderr();
  }

  void TearDown() override {
    testing::internal::GetCapturedStderr();
    World::TearDown();
  }

  Result oidc() { return log_in("oidc"); }

  // The seconds at which requests to that path were sent.
  [[nodiscard]] std::vector<std::int64_t> times_of(const std::string& path) const {
    std::vector<std::int64_t> times;
    for (const Sent& request : requests) {
      if (request.url == kIssuer + path) {
        times.push_back(std::chrono::floor<Seconds>(request.at).count());
      }
    }
    return times;
  }

  static const SigningKey& key() {
    static const SigningKey made = SigningKey::generate_rsa();
    return made;
  }

  static constexpr const char* kIssuer = "https://id.example.test";
  std::deque<Transport> grants;  // answers the next requests to the token endpoint
  Transport keys = replying(200, to_json_text({{"keys", Json::array({key().public_jwk()})}}));
  Seconds id_token_life{3600};
  Transport pending = replying(403, R"({"error": "authorization_pending"})");

 private:
  Response provide(const Request& request, const Deadline& deadline) {
    const std::string issuer = kIssuer;
    if (request.url.ends_with("/openid-configuration")) {
      return {200,
              {},
              to_json_text({{"issuer", issuer},
                            {"device_authorization_endpoint", issuer + "/device"},
                            {"token_endpoint", issuer + "/token"},
                            {"jwks_uri", issuer + "/keys"}})};
    }
    if (request.url.ends_with("/device")) {
      return {200, {}, R"({"device_code": "a-device-code", "interval": 5, "message": "Enter A"})"};
    }
    if (request.url.ends_with("/keys")) {
      return keys(request, deadline);
    }
    if (!grants.empty()) {
      const Transport next = grants.front();
      grants.pop_front();
      return next(request, deadline);
    }
    const Secret token =
        key().sign_jwt(Json::object(), {{"iss", issuer},
                                        {"aud", "kubectl"},
                                        {"sub", "alice"},
                                        {"exp", to_epoch(clock.now() + id_token_life)}});
    return {200,
            {},
            to_json_text({{"id_token", token.reveal()},
                          {"refresh_token", "refresh-" + std::to_string(++issued_)}})};
  }

  int issued_ = 0;
};

TEST_F(OidcWorld, EachSlowDownAddsFiveSecondsForGoodWhateverItsStatus) {
  const std::string slow_down = R"({"error": "slow_down"})";
  grants = {pending, replying(429, slow_down), pending, replying(400, slow_down), pending};
  EXPECT_EQ(oidc().code, Exit::kOk);
  EXPECT_THAT(times_of("/token"), ElementsAre(0, 5, 15, 25, 40, 55));
}

TEST_F(OidcWorld, APollWaitsForRetryAfterAndBacksOffInAnOutage) {
  grants = {replying(429, R"({"error": "slow_down"})", {{"retry-after", "12"}}), replying(429),
            does_not_listen, pending};
  EXPECT_EQ(oidc().code, Exit::kOk);
  EXPECT_THAT(times_of("/token"), ElementsAre(0, 12, 27, 47, 57));
}

TEST_F(OidcWorld, ADeviceCodeThatWasSpentOnAFlawedTokenIsNotSentAgain) {
  const auto expect_blame = [this](const std::string& cause) {
    requests.clear();
    const Result result = oidc();
    EXPECT_THAT(result.said, HasSubstr(cause));
    EXPECT_EQ(times_of("/token").size(), 1U);
  };
  id_token_life = Seconds{-60};
  expect_blame("this machine's clock");
  keys = replying(200, R"({"keys": []})");
  expect_blame("does not publish");
  keys = replying(404);
  expect_blame("HTTP 404");
}

class ASignIn : public OidcWorld {
 protected:
  void SetUp() override {
    first = oidc().token;
    requests.clear();
  }

  [[nodiscard]] std::string kept() const {
    return SignIns{&cache}.list().at(0).refresh_token.reveal();
  }

  std::string first;
  Transport dex_refusal = replying(500, R"({"error": "invalid_request"})");
};

TEST_F(ASignIn, ThatFailsToRefreshIsReplacedOnlyOnceItsTokenHasEnded) {
  for (const Transport& refusal : {dex_refusal, replying(400)}) {
    const std::string old = kept();
    requests.clear();
    grants = {refusal, refusal};
    clock.sleep(Seconds{660});
    EXPECT_EQ(oidc().token, first);
    EXPECT_THAT(times_of("/device"), testing::IsEmpty());
    EXPECT_EQ(kept(), old);
    clock.sleep(Seconds{3600});
    first = oidc().token;
    EXPECT_EQ(times_of("/device").size(), 1U);
    EXPECT_NE(kept(), old);
  }
}

TEST_F(ASignIn, OutlastsANewOneThatFails) {
  clock.sleep(Seconds{3600});
  grants = {dex_refusal, replying(400, R"({"error": "access_denied"})")};
  EXPECT_EQ(oidc().code, Exit::kRefused);
  EXPECT_EQ(kept(), "refresh-1");
  EXPECT_EQ(oidc().code, Exit::kOk);
  EXPECT_EQ(times_of("/device").size(), 1U);
}

TEST_F(ASignIn, IsNeitherLostNorReplacedInAnOutage) {
  for (const Transport& fault :
       {Transport{breaks_off}, replying(500), replying(500, R"({"error": "server_error"})"),
        replying(502), replying(503), replying(429), replying(404), replying(400, "<html>")}) {
    clock.sleep(Seconds{3600});
    grants.assign(100, fault);
    EXPECT_TRUE(is_outage({.code = oidc().code}));
  }
  EXPECT_THAT(times_of("/device"), testing::IsEmpty());
  EXPECT_EQ(kept(), "refresh-1");
}

TEST_F(ASignIn, StaysWhenNobodyIsThereToReplaceIt) {
  set({{"KUBERNETES_EXEC_INFO", R"({"spec": {"interactive": false}})"},
       {"KUBERNETES_SERVICE_HOST", "cluster.example.test"}});
  clock.sleep(Seconds{3600});
  grants = {dex_refusal};
  const Result result = oidc();
  EXPECT_EQ(result.code, Exit::kProviderDown);
  EXPECT_THAT(result.said, HasSubstr("argocd-k8s-auth login"));
  EXPECT_EQ(oidc().code, Exit::kOk);
  EXPECT_THAT(times_of("/device"), testing::IsEmpty());
}

TEST_F(AzureWorld, ARefreshThatIsRefusedWithNoReasonPromptsOnlyOnceTheTokenHasEnded) {
  set({{"AAD_LOGIN_METHOD", "devicecode"}});
  testing::internal::CaptureStderr();
  azure();
  script = {replying(400), replying(400)};
  clock.sleep(Seconds{660});
  EXPECT_EQ(azure().token, "access-1");
  clock.sleep(Seconds{3600});
  EXPECT_EQ(azure().token, "access-2");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "Enter the code ABCD\nEnter the code ABCD\n");
}

}  // namespace
}  // namespace k8s_auth
