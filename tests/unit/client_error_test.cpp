#include "cli/client_error.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

TEST(ClientError, HoldsTheWholeCauseAndRemedyOfEveryKnownError) {
  for (const Provider* provider : providers()) {
    for (const KnownError& known : provider->errors) {
      const Error error{Diagnostic{.code = known.exit,
                                   .message = fmt::format("a service's long name: {}", known.cause),
                                   .provider_code = std::string{known.code},
                                   .help = std::string{known.remedy}}};
      const std::string text = describe_for_client(error, "");
      EXPECT_THAT(text, testing::HasSubstr(replace_all(known.cause, "\"", "'")));
      EXPECT_THAT(text, testing::HasSubstr(replace_all(known.remedy, "\"", "'")));
    }
  }
}

TEST(ClientError, ShortensALongCauseAndKeepsTheRemedy) {
  const Error error{Diagnostic{
      .message = "a\nvalue " + replace_all(std::string(900, 'x'), "x", "é "), .help = "mend it"}};
  const std::string text = describe_for_client(error, "");
  EXPECT_LT(text.size(), 300);
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("\n")));
  EXPECT_THAT(text, testing::EndsWith("é... Help: mend it."));
}

}  // namespace
}  // namespace k8s_auth::cli
