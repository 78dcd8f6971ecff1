#pragma once

#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::vault {

const Provider& provider();

}  // namespace k8s_auth::vault
