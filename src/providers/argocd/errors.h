#pragma once

#include "k8s_auth/providers/common/reply.h"

namespace k8s_auth::argocd {

inline constexpr std::string_view kUnauthenticated = "Unauthenticated";

// Of the session API, and of Dex.
Catalogue known_errors();

}  // namespace k8s_auth::argocd
