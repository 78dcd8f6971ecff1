#pragma once

#include <string_view>

#include "k8s_auth/cache/token.h"
#include "providers/aws/endpoints.h"

namespace k8s_auth::aws {

// What the cluster's verifier takes at most.
inline constexpr std::size_t kLongestEksToken = 4096;

// A presigned GetCallerIdentity request that names `cluster`. It ends after 15 minutes, or with
// `keys` if that is sooner.
Token sign_eks_token(const Token& keys, std::string_view cluster, const Region& region,
                     TimePoint now);

}  // namespace k8s_auth::aws
