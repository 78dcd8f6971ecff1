#include <gmock/gmock.h>

#include "attempts.h"
#include "k8s_auth/providers/aws/provider.h"
#include "providers/aws/endpoints.h"

// Addresses that no stand-in can have. Resolving a login sends no request.
namespace k8s_auth::aws {
namespace {

Login resolve_aws(std::vector<Assignment> variables) {
  Attempt attempt{settings_from(std::move(variables), {{"cluster-name", "demo"}}),
                  Deadline{real_clock(), Seconds{20}}};
  attempt.configure(&provider(), nullptr);
  return attempt.resolve();
}

std::string first_url(std::vector<Assignment> variables) {
  std::string url;
  Io io{.transport = [&url](const Request& request, const Deadline& /*limit*/) -> Response {
    url = url.empty() ? request.url : url;
    fail({.code = Exit::kTls});
  }};
  EXPECT_THROW(resolve_aws(std::move(variables)).source.fetch(io), Error);
  return url;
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
  EXPECT_EQ(first_url({}), "http://169.254.169.254/latest/api/token");
  EXPECT_EQ(first_url({{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ipv6"}}),
            "http://[fd00:ec2::254]/latest/api/token");
}

// As in the AWS CLI's endpoint rules.
TEST(AwsEndpoints, SignInHasTheConsolesHosts) {
  const Deadline deadline{real_clock(), Seconds{20}};
  SettingsReader settings{settings_from({}, {}), FileAccess{deadline}};
  Config config{settings};
  for (const auto& [region, host] : std::vector<std::pair<Region, std::string>>{
           {{.name = "us-east-1", .global = true}, "us-east-1.signin.aws.amazon.com"},
           {{.name = "cn-north-1"}, "cn-north-1.signin.amazonaws.cn"},
           {{.name = "eusc-de-east-1"}, "eusc-de-east-1.signin.amazonaws-eusc.eu"},
           {{.name = "us-gov-east-1"}, "us-gov-east-1.signin.amazonaws-us-gov.com"},
           {{.name = "us-gov-west-1", .fips = true}, "signin-fips.amazonaws-us-gov.com"},
           {{.name = "us-east-2", .fips = true}, "signin-fips.us-east-2.amazonaws.com"},
           {{.name = "eu-west-1", .dual_stack = true}, "signin.eu-west-1.api.aws"}}) {
    EXPECT_EQ(find_endpoint(config, kSignInApi, region).url, "https://" + host);
  }
}

TEST(AwsEndpoints, ASilentMetadataAddressIsGivenLessThanTwoSeconds) {
  Milliseconds allowed{0};
  Io io{.transport = [&allowed](const Request& /*request*/, const Deadline& limit) -> Response {
    allowed += limit.remaining();
    limit.expire("waiting for a reply", "raise --timeout");
  }};
  try {
    resolve_aws({}).source.fetch(io);
    FAIL() << "the login succeeded";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Exit::kMissing);
  }
  EXPECT_LE(allowed, Milliseconds{1800});
}

TEST(AwsEndpoints, ARelativeUriWinsAndCannotChangeTheHost) {
  EXPECT_EQ(first_url({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/1"},
                       {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1/"}}),
            "http://169.254.170.2/v2/credentials/1");
  EXPECT_EQ(aws_outcome("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "@example.test/"),
            Exit::kInvalid);
}

TEST(AwsEndpoints, TwoContainerAddressesGetAHintAsOlderReleasesTakeTheOther) {
  const Login login = resolve_aws({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/1"},
                                   {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1/"}});
  ASSERT_EQ(login.hints().size(), 1U);
  EXPECT_THAT(login.hints()[0].message,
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

TEST(AwsEndpoints, AProfileIsNotMissedWhereThePodIsUnseen) {
  const Settings flags_alone =
      Settings{}.with({.rank = Layer::Rank::kCommandLine,
                       .assignments = {{"cluster-name", "demo"}, {"profile", "in-the-pod"}}});
  Attempt attempt{flags_alone, Deadline{real_clock(), Seconds{20}}, true};
  attempt.configure(&provider(), nullptr);
  EXPECT_NO_THROW(attempt.resolve());
}

}  // namespace
}  // namespace k8s_auth::aws
