#pragma once

#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::azure {

const Provider& provider();
const Provider& get_token_provider();

}  // namespace k8s_auth::azure
