// tests/integration/windows/test_powershell.py gives such lines to the real PowerShell.
#include "k8s_auth/util/powershell.h"

#include <gmock/gmock.h>

namespace k8s_auth {
namespace {

TEST(PowerShell, GetsTheSameCommands) {
  for (
      const auto& [posix, powershell] : std::vector<std::pair<std::string, std::string>>{
          {R"(aws login --profile 'it'\''s ‘x’')", "aws login --profile 'it''s ‘‘x’’'"},
          {"vault login -address=https://a.b @c d,e",
           "vault login '-address=https://a.b' '@c' 'd,e'"},
          {"kubectl a \\\n  -o yaml | kubectl apply -f -\nkubectl b\n",
           "kubectl a -o yaml | kubectl apply -f -\nkubectl b\n"},
          {R"(az a --name "${NAME:?its name}" --b="${B:?}")",
           R"ps(az a --name $(Get-Content -ErrorAction Stop env:NAME) "--b=$(Get-Content -ErrorAction Stop env:B)")ps"},
          {R"sh(aws a "$(aws b 'c d')")sh", "aws a $(aws b 'c d')"},
          {R"(az a '{"b":"c"}')", R"(az a '{\"b\":\"c\"}')"},
          {"kubectl get > jwks.json", "kubectl get | Set-Content jwks.json"},
          {"A='b c' az login", "powershell { $env:A = 'b c'; az login }"}}) {
    EXPECT_EQ(as_powershell(posix), powershell);
  }
}

TEST(PowerShell, OnlyGetsACommentOfWhatItWouldAlter) {
  for (const char* posix :
       {"az a 'b&c'", "gcloud a %PATH%", "kubectl 'a\"b'", "kubectl ''", "kubectl 'a b\\'",
        "kubectl --%", "a || b", "if a; then b; fi", "a 'b"}) {
    EXPECT_EQ(as_powershell(posix),
              std::string{"# needs a POSIX shell, such as Git Bash: "} + posix);
  }
  EXPECT_THAT(as_powershell("a 'b\nc\rd'"), testing::EndsWith(": a 'b\n# c d'"));
}

}  // namespace
}  // namespace k8s_auth
