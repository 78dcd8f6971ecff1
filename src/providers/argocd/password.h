#pragma once

#include <optional>
#include <string>

#include "k8s_auth/kube/client.h"
#include "k8s_auth/providers/common/login.h"

namespace k8s_auth::argocd {

struct SecretKey {
  std::string name_space;
  std::string name;
  std::string key;

  [[nodiscard]] std::string text() const { return name_space + "/" + name; }

  // Argo CD writes this one once, and never updates it.
  [[nodiscard]] bool is_initial() const { return name == "argocd-initial-admin-secret"; }
};

struct Password {
  Secret value;                     // empty when it is in a Secret
  std::string place;                // "the file /run/password"
  std::optional<SecretKey> secret;  // when it is in one
};

// Nothing when no source is named. A fault is noted in `settings`.
std::optional<Password> locate_password(SettingsReader& settings);

// Why there is neither a password nor a token.
Diagnostic missing_password(const Settings& settings);

Secret fetch_password(const SecretKey& secret, const KubeClient& cluster, const Io& io);

// Says in `refusal` which password was wrong, and what probably became of it.
void explain_wrong_password(const Password& password, std::string_view username,
                            Diagnostic& refusal);

}  // namespace k8s_auth::argocd
