#include "k8s_auth/providers/common/helper.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth {

Json run_json_helper(const Program& program, Io& io, std::string_view remedy,
                     void (*explain)(std::string_view errors, Diagnostic&)) {
  log::debug("running {}", program.name);
  const ProgramResult result = io.run(program, io.deadline);
  Diagnostic fault{.code = Exit::kCredentialFile, .help = std::string{remedy}};
  if (result.status != 0) {
    fault.message = fmt::format("{} failed with exit code {}", program.name, result.status);
    fault.reply = result.errors;
    if (explain != nullptr) {
      explain(result.errors, fault);
    }
    fail(std::move(fault));
  }
  Json output = parse_json(decode_text(result.output), "the output of " + program.name,
                           Exit::kCredentialFile);
  if (!output.is_object()) {
    fault.message = fmt::format("the output of {} is not a JSON object", program.name);
    fail(std::move(fault));
  }
  return output;
}

}  // namespace k8s_auth
