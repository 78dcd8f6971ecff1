#pragma once

#include "k8s_auth/argocd/server.h"
#include "k8s_auth/provider/federation.h"

namespace k8s_auth::argocd {

// Trades an identity token for one of Argo CD's own Dex (RFC 8693).
Exchanger dex_exchanger(const Server& server, SettingsReader& settings);

}  // namespace k8s_auth::argocd
