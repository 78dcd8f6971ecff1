// The cache under a clock that the test moves.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fake_clock.h"
#include "k8s_auth/cache/sign_ins.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/cache/token_cache.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/util/encoding.h"
#include "scratch_folder.h"

namespace k8s_auth {
namespace {

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    std::vector<std::string> problems;
    folder = CacheFolder::open({.chosen = base}, CacheFolder::Missing::kCreate, problems);
    ASSERT_TRUE(folder);
  }

  void pass(Seconds time) { clock.sleep(time); }

  TokenAnswer ask(const std::string& key = "key") {
    return obtain_token(&*folder, {.key = {key},
                                   .lockout_key = lockout_key,
                                   .max_age = Seconds{600},
                                   .deadline = {clock, Seconds{20}},
                                   .exchange =
                                       [this] {
                                         ++exchanges;
                                         if (trouble) {
                                           fail(*trouble);
                                         }
                                         return Token{Secret{"t0ken"}, clock.now() + life};
                                       },
                                   .confirm = confirm});
  }

  Exit failure_of_asking(const std::string& key = "key") {
    try {
      ask(key);
    } catch (const Error& error) {
      return error.code();
    }
    return Exit::kOk;
  }

  ScratchFolder scratch;
  std::string base = scratch.path;
  std::optional<CacheFolder> folder;
  FakeClock clock;
  Seconds life{3600};
  std::optional<Diagnostic> trouble;
  std::function<bool(const Token&)> confirm;
  CacheKey lockout_key;
  int exchanges = 0;
};

TEST_F(Cache, GoesFromFreshThroughCachedAndStaleToNothing) {
  EXPECT_EQ(ask().source, TokenSource::kFresh);
  pass(Seconds{599});
  EXPECT_EQ(ask().source, TokenSource::kCache);
  pass(Seconds{1});
  trouble = {.code = Exit::kProviderDown, .message = "down"};
  EXPECT_EQ(ask().source, TokenSource::kStale);
  pass(Seconds{2940});
  EXPECT_EQ(failure_of_asking(), Exit::kProviderDown);
}

TEST_F(Cache, ARefusedTokenDoesNotComeBackInALaterOutage) {
  ask();
  pass(Seconds{600});
  trouble = {.code = Exit::kRefused, .message = "no"};
  EXPECT_EQ(failure_of_asking(), Exit::kRefused);
  trouble = {.code = Exit::kNetwork, .message = "down"};
  EXPECT_EQ(failure_of_asking(), Exit::kNetwork);
}

TEST_F(Cache, NorDoesTheTokenOfARevokedSignIn) {
  ask();
  pass(Seconds{600});
  trouble = {.code = Exit::kNeedsPerson, .message = "revoked", .provider_code = "AADSTS50173"};
  EXPECT_EQ(failure_of_asking(), Exit::kNeedsPerson);
  trouble = {.code = Exit::kNetwork, .message = "down"};
  EXPECT_EQ(failure_of_asking(), Exit::kNetwork);
}

TEST_F(Cache, AnOutageDoesNotBringBackATokenThatTheLoginDisowns) {
  ask();
  pass(Seconds{600});
  confirm = [](const Token&) { return false; };
  trouble = {.code = Exit::kNetwork, .message = "down"};
  EXPECT_EQ(failure_of_asking(), Exit::kNetwork);
}

TEST_F(Cache, AFailureThatCostsNoTimeIsTriedAgainAtOnce) {
  ask();
  pass(Seconds{600});
  trouble = {.code = Exit::kNetwork, .message = "down"};
  EXPECT_EQ(ask().source, TokenSource::kStale);
  trouble.reset();
  EXPECT_EQ(ask().source, TokenSource::kFresh);
}

TEST_F(Cache, RetryAfterBindsLaterRunsForItsTimeOnly) {
  trouble = {.code = Exit::kProviderDown, .message = "slow down", .retry_after_seconds = 30};
  EXPECT_EQ(failure_of_asking(), Exit::kProviderDown);
  trouble.reset();
  pass(Seconds{29});
  EXPECT_EQ(failure_of_asking(), Exit::kProviderDown);
  EXPECT_EQ(exchanges, 1);
  pass(Seconds{1});
  EXPECT_EQ(ask().source, TokenSource::kFresh);
}

TEST_F(Cache, AHoldLastsAsLongAsItSays) {
  for (const long hold : {60, 300, 900}) {
    const std::string key = std::to_string(hold);
    trouble = {.code = Exit::kRefused, .message = "no", .retry_after_seconds = hold};
    EXPECT_EQ(failure_of_asking(key), Exit::kRefused);
    trouble.reset();
    pass(Seconds{hold - 1});
    sweep_cache(*folder, clock.now());
    EXPECT_EQ(failure_of_asking(key), Exit::kRefused) << hold;
    pass(Seconds{1});
    EXPECT_EQ(failure_of_asking(key), Exit::kOk) << hold;
  }
}

TEST_F(Cache, AnAccountsHoldBindsEveryClusterAndEndsForAllAtOnce) {
  lockout_key = {"account"};
  trouble = {.code = Exit::kRefused, .message = "no", .retry_after_seconds = 900};
  EXPECT_EQ(failure_of_asking("first"), Exit::kRefused);
  trouble.reset();
  pass(Seconds{899});
  EXPECT_EQ(failure_of_asking("second"), Exit::kRefused);
  pass(Seconds{1});
  EXPECT_EQ(ask("second").source, TokenSource::kFresh);
  EXPECT_EQ(ask("second").source, TokenSource::kCache);
  EXPECT_EQ(exchanges, 2);
}

TEST_F(Cache, AClockSetBackDoesNotEndAHold) {
  trouble = {.code = Exit::kRefused, .message = "no", .retry_after_seconds = 900};
  EXPECT_EQ(failure_of_asking(), Exit::kRefused);
  trouble.reset();
  clock.start -= Seconds{3600};
  pass(Seconds{899});
  EXPECT_EQ(failure_of_asking(), Exit::kRefused);
  pass(Seconds{1});
  EXPECT_EQ(failure_of_asking(), Exit::kOk);
}

TEST_F(Cache, TheNameOfAnEntryWithAPasswordIsSlowToCompute) {
  const CacheKey key{spell_key({"alice", password_part(Secret{"her password"})})};
  const std::string name = CacheSlot::open(*folder, key).value().id();
  EXPECT_EQ(name, to_hex(slow_digest(folder->read("key").value(), spell_key(key)).value()));
}

TEST_F(Cache, AClockSetBackCannotMakeATokenYounger) {
  life = Seconds{60};
  ask();
  pass(Seconds{120});
  clock.start -= Seconds{110};
  EXPECT_EQ(ask().source, TokenSource::kFresh);
  clock.start -= Seconds{3600};
  EXPECT_EQ(ask().source, TokenSource::kFresh);
}

TEST_F(Cache, ARebootKeepsATokenThatIsStillYoung) {
  ask();
  clock.start += Seconds{100};
  clock.uptime = Seconds{5};
  const TokenAnswer answer = ask();
  EXPECT_EQ(answer.source, TokenSource::kCache);
  EXPECT_EQ(answer.token.expires_at, clock.now() + Seconds{3500});
}

TEST_F(Cache, PastItsBoundItDropsWhatExpiresFirstAndNoSignIn) {
  const SignIns sign_ins{&*folder};
  ASSERT_TRUE(
      sign_ins.save({.realm = "realm", .account = "someone", .refresh_token = Secret{"r3fresh"}}));
  for (const char* key : {"a", "b", "c"}) {
    ask(key);
    pass(Seconds{10});
  }
  sweep_cache(*folder, clock.now(), 2);
  EXPECT_EQ(ask("c").source, TokenSource::kCache);
  EXPECT_EQ(ask("b").source, TokenSource::kCache);
  EXPECT_EQ(ask("a").source, TokenSource::kFresh);
  sweep_cache(*folder, clock.now() + Seconds{100'000'000}, 0);
  EXPECT_THAT(list_cache(*folder), testing::IsEmpty());
  EXPECT_EQ(sign_ins.list().size(), 1U);
}

// Released: this file, under this name, must open in every later version.
TEST_F(Cache, ASignInOfFormatOneOpens) {
  const PrivateFolder files = folder->subfolder("sign-ins", CacheFolder::Missing::kCreate);
  ASSERT_TRUE(files.write("ef5755d6638f0eb071413d6354715806d2108727077ccf32c1bb462f4219db0f.json",
                          R"({"format":1,"realm":"realm","account":"Someone@example.test",)"
                          R"("refresh_token":"r3fresh","signed_in_at":1767323045})"));
  const SignIns sign_ins{&*folder};
  const std::vector<SignIn> found = sign_ins.in_realm("realm");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].account, "Someone@example.test");
  EXPECT_EQ(found[0].refresh_token.reveal(), "r3fresh");
  EXPECT_EQ(format_time(found[0].signed_in_at), "2026-01-02T03:04:05Z");
  sign_ins.forget(found[0]);
  EXPECT_THAT(sign_ins.list(), testing::IsEmpty());
}

}  // namespace
}  // namespace k8s_auth
