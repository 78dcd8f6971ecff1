#pragma once

#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::argocd {

const Provider& provider();

}  // namespace k8s_auth::argocd
