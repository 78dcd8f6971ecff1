#include <gmock/gmock.h>

#include "k8s_auth/aws/provider.h"

// Addresses that no stand-in can have. Resolving a login sends no request.
namespace k8s_auth::aws {
namespace {

Login resolve_aws(std::vector<Assignment> variables) {
  Settings settings;
  settings.forbid_files();
  settings.add({.rank = Layer::Rank::kCommandLine, .assignments = {{"cluster-name", "demo"}}});
  settings.add({.assignments = std::move(variables)});
  return provider().resolve(settings, Io{});
}

Exit aws_outcome(std::string variable, std::string value) {
  try {
    resolve_aws({{std::move(variable), std::move(value)}});
  } catch (const Error& error) {
    return error.code();
  }
  return Exit::kOk;
}

TEST(AwsEndpoints, TheMetadataServiceHasAnAddressForEachIpVersion) {
  EXPECT_EQ(resolve_aws({}).endpoint, "http://169.254.169.254");
  EXPECT_EQ(resolve_aws({{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ipv6"}}).endpoint,
            "http://[fd00:ec2::254]");
}

TEST(AwsEndpoints, ASilentMetadataAddressIsGivenLessThanTwoSeconds) {
  Milliseconds allowed{0};
  Io io{.transport = [&allowed](const Request& /*request*/, const Deadline& limit) -> Response {
    allowed += limit.remaining();
    limit.expire("waiting for a reply");
  }};
  try {
    resolve_aws({}).exchange(io);
    FAIL() << "the login succeeded";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Exit::kMissing);
  }
  EXPECT_LE(allowed, Milliseconds{1800});
}

TEST(AwsEndpoints, ARelativeUriWinsAndCannotChangeTheHost) {
  EXPECT_EQ(resolve_aws({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/1"},
                         {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1/"}})
                .endpoint,
            "http://169.254.170.2/v2/credentials/1");
  EXPECT_EQ(aws_outcome("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "@example.test/"),
            Exit::kInvalid);
}

TEST(AwsEndpoints, TwoContainerAddressesAreDoubtedAsOlderReleasesTakeTheOther) {
  const Login login = resolve_aws({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/1"},
                                   {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1/"}});
  ASSERT_EQ(login.doubts.size(), 1U);
  EXPECT_THAT(login.doubts[0].message,
              testing::HasSubstr("3.3 would use AWS_CONTAINER_CREDENTIALS_FULL_URI"));
}

TEST(AwsEndpoints, AContainerUrlNeedsHttpsOrALocalAddress) {
  for (const char* url : {"http://169.254.170.23/v1/credentials", "http://[fd00:ec2::23]/",
                          "http://127.0.0.9/", "http://[::1]/", "https://192.0.2.1/"}) {
    EXPECT_EQ(aws_outcome("AWS_CONTAINER_CREDENTIALS_FULL_URI", url), Exit::kOk) << url;
  }
  for (const char* url : {"http://192.0.2.1/", "http://169.254.170.24/", "http://[2001:db8::1]/"}) {
    EXPECT_EQ(aws_outcome("AWS_CONTAINER_CREDENTIALS_FULL_URI", url), Exit::kInvalid) << url;
  }
}

TEST(AwsEndpoints, AProfileIsNotMissedWhereNoFileMayBeOpened) {
  EXPECT_EQ(aws_outcome("AWS_PROFILE", "in-the-pod"), Exit::kOk);
}

}  // namespace
}  // namespace k8s_auth::aws
