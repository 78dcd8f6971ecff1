#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/diag/secret.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/time.h"
#include "k8s_auth/util/unicode.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

TEST(Durations, AreGos) {
  EXPECT_EQ(parse_duration("1m30s"), Seconds{90});
  EXPECT_EQ(parse_duration("1.5h"), Seconds{5400});
  EXPECT_EQ(parse_duration(".25s"), Milliseconds{250});
  EXPECT_EQ(parse_duration("0"), Seconds{0});
  for (const char* wrong : {"", "20", "s", "1d", "1 s", "1..2s", "1e3s", "9999999999h"}) {
    EXPECT_EQ(parse_duration(wrong), std::nullopt) << wrong;
  }
  EXPECT_EQ(format_duration(Seconds{3690}), "1h1m30s");
}

TEST(Times, HonourZonesAndRefuseImpossibleDates) {
  const TimePoint time = from_epoch(1767323045);
  EXPECT_EQ(format_time(time), "2026-01-02T03:04:05Z");
  EXPECT_EQ(parse_time("2026-01-02T04:34:05.987+01:30"), time);
  EXPECT_EQ(parse_time("2026-01-02 03:04:05"), time);
  EXPECT_EQ(parse_http_date("Fri, 02 Jan 2026 03:04:05 GMT"), time);
  EXPECT_EQ(parse_time("2026-02-30T00:00:00Z"), std::nullopt);
}

TEST(Hmac, MatchesRfc4231) {
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(to_hex(hmac_sha256(std::string(131, '\xAA'),
                               "Test Using Larger Than Block-Size Key - Hash Key First")),
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

TEST(Urls, ThatParsersReadDifferentlyAreRefused) {
  for (const char* odd :
       {"https://a\\@b/", "https://a b/", "https://%61/", "https:///x", "https://a:0/", "a.test",
        "https://0x7f.1/", "https://0177.0.0.1/", "https://2130706433/", "https://a:65536/",
        "https://a:1:2/", "https://[::1%25lo]/", "https://[::1]x/", "https://é.test/", "://a",
        "https://u@/", "https:/a/://a", "file://localhost/x"}) {
    EXPECT_FALSE(parse_url(odd)) << odd;
  }
  EXPECT_EQ(parse_url("HTTPS://u:p@q@Host:8443/x?y#z").value().text(),
            "https://u:p%40q@host:8443/x?y");
}

// Cache keys and signatures are made of these.
TEST(Urls, KeepTheirSpelling) {
  for (const char* url : {"https://a.test", "https://a.test/", "https://a.test:443?q=%2f+a",
                          "http://a_b.test./x/../%2e//é", "http://[fd00:ec2::254]:80/x",
                          "socks5h://u:p;q%40@10.0.0.1:1080"}) {
    EXPECT_EQ(parse_url(url).value_or(Url{}).text(), url);
  }
}

TEST(Base64, IsAsStrictAsGos) {
  EXPECT_EQ(from_base64("YW\r\nI=\n"), "ab");
  EXPECT_EQ(from_base64(""), "");
  for (const char* wrong : {"YWI", "YQ=", " YWI=", "YQ==YQ==", "Y===", "====", "=", "YWJj----"}) {
    EXPECT_EQ(from_base64(wrong), std::nullopt) << wrong;
  }
  EXPECT_EQ(to_base64url("\xFB\xFF"), "-_8");
  EXPECT_EQ(from_base64url("-_8"), "\xFB\xFF");
  EXPECT_EQ(from_base64url("-_8="), "\xFB\xFF");
  EXPECT_EQ(from_base64url("+/8"), std::nullopt);
}

TEST(PercentEncoding, TakesAnyBytes) {
  using std::string_literals::operator""s;
  EXPECT_EQ(percent_encode("a-_.~ /\0\xE9"s), "a-_.~%20%2F%00%E9");
  EXPECT_EQ(percent_decode("%00%e9%zz%4"), "\0\xE9%zz%4"s);
  EXPECT_EQ(percent_encode(std::string(9 * kMebibyte, ' ')).size(), 27 * kMebibyte);
}

TEST(Urls, LoseTheirCredentialsWhenShown) {
  EXPECT_EQ(printable_url("https://u:pw@host/path?sig=pw#pw"), "https://host/path");
  EXPECT_EQ(printable_url("u:pw@proxy:3128"), "proxy:3128");
  EXPECT_EQ(printable_url("http://u:12/pw@proxy:3128"), "http://proxy:3128");
  EXPECT_EQ(printable_url("http://u:p#w?x@proxy:3128"), "http://proxy:3128");
  for (const char* google : {"https://iam.test/a@b.test:generateAccessToken",
                             "https://iam.test:8443/v1/projects/-/serviceAccounts/a@b.test"}) {
    EXPECT_EQ(printable_url(google), google);
  }
}

TEST(NoProxy, FollowsGo) {
  const Route route{.https_proxy = "proxy:3128",
                    .no_proxy = "a.test, .B.test,*.c.test,d.test:8443,10.0.0.0/9,2001:db8::1"};
  for (const char* direct : {"a.test", "x.a.test", "x.b.test", "x.c.test", "d.test:8443",
                             "10.127.0.1", "[2001:db8::1]", "localhost", "127.0.0.2"}) {
    EXPECT_EQ(route.proxy_for(parse_url(std::string{"https://"} + direct).value()), "") << direct;
  }
  for (const char* proxied : {"xa.test", "b.test", "c.test", "d.test", "10.128.0.1"}) {
    EXPECT_EQ(route.proxy_for(parse_url(std::string{"https://"} + proxied).value()),
              "http://proxy:3128")
        << proxied;
  }
}

TEST(Scrubbing, FindsASecretEncodedOrCutShort) {
  const Secret secret{"Qx8~a$b#c=d \"long\" enough/to+cut"};
  EXPECT_EQ(scrub("a " + secret.reveal() + " b"), "a [secret] b");
  EXPECT_EQ(scrub("s=" + percent_encode(secret.reveal()) + "&t"), "s=[secret]&t");
  EXPECT_EQ(scrub(to_json_text(secret.reveal())), "\"[secret]\"");
  EXPECT_EQ(scrub(secret.reveal().substr(0, 15) + "..."), "[secret]...");
}

TEST(Unicode, IsDecodedAndEscaped) {
  using std::string_literals::operator""s;
  EXPECT_EQ(decode_text("\xFF\xFE"
                        "a\0\xE9\0\x3D\xD8\x00\xDE"s),
            "aé😀");
  EXPECT_EQ(decode_text("\xFE\xFF\0a\0b"s), "ab");
  for (const std::string& unmarked_or_damaged : {"\0a\0b"s, "\xFF\xFE\x3D\xD8"s}) {
    EXPECT_EQ(decode_text(unmarked_or_damaged), unmarked_or_damaged);
  }
  EXPECT_EQ(escape_controls("é\x1b[2J\n\xFF\xC2\x9B"), "é\\x1b[2J\\n\\xff\\u009b");
}

TEST(Yaml, MergesAnchorsAndTypesScalarsAsKubectlDoes) {
  std::vector<Json> documents;
  read_documents(
      "a: &a {x: 1, y: no}\nb: &b {x: 2, z: '3'}\nc: {y: 010, <<: [*a, *b]}\n---\nk: v\nk: w\n",
      "it", [&documents](Json document, int) { documents.push_back(std::move(document)); });
  ASSERT_EQ(documents.size(), 2U);
  EXPECT_EQ(to_json_text(documents[0]["a"]), R"({"x":1,"y":false})");
  EXPECT_EQ(to_json_text(documents[0]["c"]), R"({"z":"3","x":1,"y":false})");
  EXPECT_EQ(to_json_text(documents[1]), R"({"k":"w"})");
}

TEST(Json, NestsUpToTheLimitAndNoFurther) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(parse_json(nested(64), "it").is_array());
  EXPECT_THAT([&] { parse_json(nested(65), "it"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("64")));
}

}  // namespace
}  // namespace k8s_auth
