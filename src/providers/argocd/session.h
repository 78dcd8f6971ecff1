#pragma once

#include <string>

#include "k8s_auth/providers/common/federation.h"
#include "k8s_auth/providers/common/reply.h"
#include "providers/argocd/password.h"
#include "providers/argocd/server.h"

namespace k8s_auth::argocd {

inline constexpr std::string_view kSessionPath = "/api/v1/session";

// Trades a local account's password for a session.
Login password_login(const Server& server, const std::string& username, const Password& password,
                     const std::optional<HomeCluster>& home, const FileAccess& files);

// Hands on a token that exists already, once Argo CD has vouched for it.
Login token_login(const Server& server, const Secret& token, const std::string& origin);

// Trades an identity token for one of Argo CD's own Dex (RFC 8693).
Exchanger dex_exchanger(const Server& server, SettingsReader& settings);

// Of the session API, and of Dex.
Catalogue known_errors();

}  // namespace k8s_auth::argocd
