#pragma once

#include <string_view>

#include "k8s_auth/doctor/report/page.h"

namespace k8s_auth::doctor {

void list_exit_codes(Page& page);

// An exit code, a provider's code, or a pasted message of ours, Argo CD's or kubectl's. Throws 1
// when it is none.
void explain(std::string_view question, Page& page);

}  // namespace k8s_auth::doctor
