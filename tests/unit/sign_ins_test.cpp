// The files in sign_ins/ are as earlier versions stored them, and must open in every later one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "k8s_auth/cache/sign_ins.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/oauth/sign_in.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/secrets.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "world.h"

namespace k8s_auth {
namespace {

class StoredSignIn : public World {
 protected:
  // Puts the file in the cache, in the place of any other, and reads it from there.
  SignIn open(const std::string& kind) {
    for (const SignIn& earlier : sign_ins.list()) {
      sign_ins.forget(earlier);
    }
    const std::string text = read_if_present("tests/unit/sign_ins/" + kind + ".json").value();
    stored = parse_object_or_null(text);
    name = to_hex(sha256(to_json_text({stored["realm"], to_lower(text_at(stored, "account"))}))) +
           ".json";
    EXPECT_TRUE(files.write(name, text));
    return sign_ins.list().at(0);
  }

  [[nodiscard]] std::string packed() const { return text_at(stored, "refresh_token"); }
  [[nodiscard]] Json on_disk() const {
    const std::string text = files.read(name).value();
    const auto on_windows = from_base64(text_at(parse_object_or_null(text), "dpapi"));
    return parse_object_or_null(decrypt_for_account(on_windows.value_or("")).value_or(text));
  }

  // The refresh token that a login with this password sends. Empty if it signs in afresh.
  std::string sent_with(const std::string& password) {
    const std::string realm = text_at(stored, "realm");
    std::string sent;
    const auto redeem = [&](const Fields& grant, Io& /*io*/) {
      sent = grant.at(1).second;
      return oauth::Issued{};
    };
    const oauth::Person person{"first@example.test", Secret{password},
                               [](Io& /*io*/) { return oauth::Issued{}; }};
    Io io{.deadline = {clock, Seconds{20}}, .sign_ins = [this] { return sign_ins; }};
    oauth::person_login({}, {realm.substr(0, realm.find(" for ")), redeem}, person, true)
        .source.fetch(io);
    return sent;
  }

  SignIns sign_ins{&cache, "tested"};
  PrivateFolder files = cache.subfolder("sign-ins", CacheFolder::Missing::kCreate);
  Json stored;
  std::string name;
};

TEST_F(StoredSignIn, ARefreshTokenOpens) {
  for (const char* kind : {"refresh-token", "no-provider"}) {
    const SignIn opened = open(kind);
    EXPECT_EQ(opened.refresh_token.reveal(), packed());
    EXPECT_EQ(opened.realm, text_at(stored, "realm"));
    EXPECT_EQ(opened.account, "first@example.test");
    EXPECT_EQ(opened.provider, text_at(stored, "provider"));
    EXPECT_EQ(to_epoch(opened.signed_in_at), integer_at(stored, "signed_in_at"));
    EXPECT_FALSE(opened.session);
  }
}

TEST_F(StoredSignIn, ASealOpensOnlyToItsPassword) {
  for (const char* kind : {"quick-seal", "slow-seal"}) {
    open(kind);
    EXPECT_EQ(sent_with("correct horse&battery"), split(packed(), ' ').at(1)) << kind;
    EXPECT_EQ(sent_with("correct horse&battery"), split(packed(), ' ').at(1)) << kind;
    open(kind);
    EXPECT_EQ(sent_with("another"), "") << kind;
  }
}

TEST_F(StoredSignIn, ATokenThatCameWithNoRefreshTokenOpens) {
  const SignIn opened = open("bare-token");
  const Token token = opened.session.value();
  EXPECT_EQ("until " + std::to_string(to_epoch(token.expires_at)) + " " + token.bearer().reveal(),
            packed());
  EXPECT_TRUE(opened.refresh_token.empty());
}

TEST_F(StoredSignIn, AnMfaSessionOpens) {
  const Token token = open("mfa-session").session.value();
  const sigv4::Keys& keys = token.aws_keys();
  EXPECT_EQ(to_json_text({{"AccessKeyId", keys.id},
                          {"SecretAccessKey", keys.secret.reveal()},
                          {"SessionToken", keys.session_token.reveal()},
                          {"Expiration", format_time(token.expires_at)}}),
            packed());
}

TEST_F(StoredSignIn, EachKindIsSavedInItsPlaceAsFormatTwoAndOpensAgain) {
  for (const std::string kind : {"refresh-token", "slow-seal", "bare-token", "mfa-session"}) {
    ASSERT_TRUE(sign_ins.save(open(kind)));
    const Json migrated = on_disk();
    ASSERT_TRUE(sign_ins.save(open(kind + ".2")));
    stored["provider"] = "tested";
    EXPECT_EQ(migrated, stored) << kind;
    EXPECT_EQ(on_disk(), stored) << kind;
    EXPECT_EQ(sign_ins.list().size(), 1U);
  }
}

}  // namespace
}  // namespace k8s_auth
