#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/providers/common/io.h"
#include "k8s_auth/settings/reader.h"

// Whose an EKS token is, whichever plugin made it. See `Provider::ask_holder` and `steady_name`.
namespace k8s_auth::aws {

// Sends STS the request that the token holds, as the cluster would.
std::string ask_token_holder(SettingsReader& settings, const Secret& token, Io& io);

std::string without_made_up_session(std::string_view name);

}  // namespace k8s_auth::aws
