#pragma once

#include "k8s_auth/providers/common/federation.h"
#include "providers/argocd/server.h"

namespace k8s_auth::argocd {

// Trades an identity token for one of Argo CD's own Dex (RFC 8693).
Exchanger dex_exchanger(const Server& server, SettingsReader& settings);

}  // namespace k8s_auth::argocd
