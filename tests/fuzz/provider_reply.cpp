#include "../unit/attempts.h"
#include "fuzz.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth {
namespace {

struct FuzzedLogin {
  std::string_view command;
  std::vector<Assignment> flags;
  std::vector<Assignment> variables;
};

// Between them they read OAuth, STS's XML, AWS's keys, Google's impersonation and Argo CD's
// session.
std::vector<FuzzedLogin> fuzzed_logins() {
  return {
      {"azure",
       {{"login", "spn"}, {"client-id", "c"}, {"tenant-id", "t"}, {"client-secret", "hush"}}},
      {"azure",
       {{"login", "msi"}},
       {{"IDENTITY_ENDPOINT", "http://localhost/"}, {"IDENTITY_HEADER", "hush"}}},
      {"aws",
       {{"cluster-name", "c"}, {"role-arn", "arn:aws:iam::111122223333:role/r"}},
       {{"AWS_ACCESS_KEY_ID", "AKIAFUZZ"}, {"AWS_SECRET_ACCESS_KEY", "hush"}}},
      {"aws",
       {{"cluster-name", "c"}},
       {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1/"}}},
      {"gcp",
       {{"impersonate-service-account", "a@p.iam.gserviceaccount.com"}},
       {{"GCE_METADATA_HOST", "localhost"}}},
      {"argocd",
       {{"server", "argocd.example.test"}},
       {{"ARGOCD_AUTH_USERNAME", "admin"}, {"ARGOCD_AUTH_PASSWORD", "hush"}}},
  };
}

}  // namespace

// The first byte chooses the login and the second the status; the rest is every reply's body.
void try_input(std::string_view input) {
  static const std::vector<FuzzedLogin> logins = fuzzed_logins();
  if (input.size() < 2) {
    return;
  }
  const FuzzedLogin& login = logins[static_cast<unsigned char>(input[0]) % logins.size()];
  constexpr std::array kStatuses{200, 302, 400, 401, 403, 404, 429, 503};
  const std::string body{input.substr(2)};
  const Response response{
      .status = kStatuses.at(static_cast<unsigned char>(input[1]) % kStatuses.size()),
      .headers = {{"retry-after", body}, {"location", body}},
      .body = body,
      .asked_at = system_now()};
  Attempt attempt{settings_from(login.variables, login.flags), Deadline{real_clock(), Seconds{20}}};
  allow_diagnosis([&] {
    const Grant grant =
        log_in_through(attempt, *find_provider(login.command),
                       [response](const Request&, const Deadline&) { return Response{response}; });
    insist(!grant.token.bearer().empty() && grant.token.expires_at >= system_now());
  });
  insist(!attempt.login().method.empty());  // only the reply may fail it, and not the settings
}

}  // namespace k8s_auth
