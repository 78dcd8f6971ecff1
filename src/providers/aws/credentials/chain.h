#pragma once

#include <optional>

#include "k8s_auth/providers/common/login.h"
#include "providers/aws/sts.h"

namespace k8s_auth::aws {

// Picks one source from the configuration alone, in the order of --credential-order; if that one
// fails, no other is tried. Its keys then assume the profiles' roles, and at last `last_role`.
Login log_in_with_roles(Config& config, const Region& region, const std::optional<Role>& last_role,
                        const Io& io);

}  // namespace k8s_auth::aws
