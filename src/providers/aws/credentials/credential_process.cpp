#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/reply.h"
#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/credentials.h"

namespace k8s_auth::aws {

// Only the program knows whose keys it will print.
Login credential_process(Config& config, const SectionRef& profile) {
  const Value command = config.raw(profile, "credential_process");
  const Program program{.name = "the credential_process of " + profile.heading,
                        .arguments = shell_arguments(command.text),
                        .environment = config.settings().helper_environment(),
                        .limit = Seconds{60},
                        .limit_help = "make it finish sooner",
                        .may_prompt = true};
  const std::string remedy = fmt::format("run the command in {} by hand", command.origin);
  const auto run = [program, remedy](Io& io) {
    const Json reply = run_json_helper(program, io, remedy);
    if (member_in_any_case(reply, "Version") != 1) {
      fail({.code = Exit::kCredentialFile,
            .message = program.name + " did not print \"Version\": 1",
            .help = remedy});
    }
    return read_keys_with_grace(
        reply,
        {.name = program.name, .when_flawed = Exit::kCredentialFile, .always_temporary = false},
        io);
  };
  return {.method = "process",
          .source = {.identity = {.description = profile.heading},
                     .known_by = KnownBy::kResult,
                     .fetch = run}};
}

}  // namespace k8s_auth::aws
