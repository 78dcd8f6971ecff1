#pragma once

#include <optional>

#include "k8s_auth/providers/common/io.h"
#include "providers/aws/config.h"

// Argo CD up to 3.3 used version 1 of the AWS SDK for Go, which reads the shared files differently.
namespace k8s_auth::aws {

// The older reading, with a warning, if the chosen profile stops Argo CD 3.4 for a reason that
// cannot be a typing mistake. An `mfa_serial` is no such reason for a person, who can type the
// code.
std::optional<Config> rescue_by_older_sdk(Config& config, const Io& io);

// A warning, if the two readings of the chosen profile lead to different identities.
std::optional<Diagnostic> compare_with_older_sdk(const Config& config);

}  // namespace k8s_auth::aws
