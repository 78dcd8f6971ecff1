#pragma once

#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// The fields that a cluster Secret's `config` may have.
namespace k8s_auth {

inline constexpr std::string_view kTlsField = "tlsClientConfig";
inline constexpr std::string_view kAwsField = "awsAuthConfig";
inline constexpr std::string_view kExecField = "execProviderConfig";

// The fields that Argo CD reads, in their proper spelling. A stray or mistyped one is a diagnostic.
Json known_config_fields(const Json& config, Cluster& cluster);

}  // namespace k8s_auth
