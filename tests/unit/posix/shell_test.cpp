#include <gtest/gtest.h>

#include "k8s_auth/os/process.h"
#include "k8s_auth/util/text.h"
#include "random_text.h"

namespace k8s_auth {
namespace {

TEST(Property, QuotedTextSurvivesARealShell) {
  RandomText random{4};
  std::string script = "printf '%s\\0'";
  std::string expected;
  for (int round = 0; round < 1000; ++round) {
    const std::string text = random.text();
    script += " " + shell_quote(text);
    expected += text + '\0';
  }
  Deadline deadline{real_clock(), Seconds{60}};
  EXPECT_EQ(run_program({.name = "sh", .arguments = shell_arguments(script), .limit = Seconds{60}},
                        deadline)
                .output,
            expected);
}

}  // namespace
}  // namespace k8s_auth
