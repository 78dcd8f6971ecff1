#pragma once

#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/providers/common/login.h"

namespace k8s_auth {

// The JSON object that a helper program prints. A non-zero exit throws 23, with the program's
// stderr as the reply and `remedy` as the help. Its stdout is never quoted.
// `explain` may put a truer cause into that fault, from the whole of stderr.
Json run_json_helper(const Program& program, Io& io, std::string_view remedy,
                     void (*explain)(std::string_view errors, Diagnostic&) = nullptr);

}  // namespace k8s_auth
