#pragma once

#include <string>

#include "providers/argocd/password.h"
#include "providers/argocd/server.h"

namespace k8s_auth::argocd {

inline constexpr std::string_view kSessionPath = "/api/v1/session";

// Trades a local account's password for a session.
Login password_login(const Server& server, const std::string& username, const Password& password,
                     const std::optional<HomeCluster>& home, const FileAccess& files);

// Hands on a token that exists already, once Argo CD has vouched for it.
Login token_login(const Server& server, const Secret& token, const std::string& origin);

}  // namespace k8s_auth::argocd
