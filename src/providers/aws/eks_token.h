#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/cache/token.h"
#include "k8s_auth/providers/common/io.h"
#include "k8s_auth/settings/reader.h"
#include "providers/aws/endpoints.h"

namespace k8s_auth::aws {

// What the cluster's verifier takes at most.
inline constexpr std::size_t kLongestEksToken = 4096;

// A presigned GetCallerIdentity request that names `cluster`. It ends after 15 minutes, or with
// `keys` if that is sooner.
Token sign_eks_token(const Token& keys, std::string_view cluster, const Region& region,
                     TimePoint now);

// Whose an EKS token is, whichever plugin made it. See `Provider::ask_holder` and `steady_name`.
// Sends STS the request that the token holds, as the cluster would.
std::string ask_token_holder(SettingsReader& settings, const Secret& token, Io& io);

std::string without_made_up_session(std::string_view name);

}  // namespace k8s_auth::aws
