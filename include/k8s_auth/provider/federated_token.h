#pragma once

#include <optional>
#include <string>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/provider/login.h"
#include "k8s_auth/settings/settings.h"

namespace k8s_auth {

// A token from another issuer, such as a service account's, that a cloud exchanges for its own.
struct FederatedToken {
  Secret value;
  std::string place;             // its file, or the variable that held it
  std::optional<Claims> claims;  // nothing when it is not a JWT

  FederatedToken(std::string_view text, std::string where);
};

// Reads it afresh, as it rotates on disk. A fault is noted in `settings`.
std::optional<FederatedToken> read_federated_token(Settings& settings, const Setting& setting,
                                                   const Value& path);

// Gives `login` the token's facts and doubts, and extends its cache key by the token's place,
// issuer, subject and audience rather than its rotating bytes. An expired one is never cached.
void describe_federated_token(const FederatedToken& token, TimePoint now, Login& login);

// `presented issuer "…", subject "…" and audience "…"`, for a refusal's notes.
std::string presented_claims(const FederatedToken& token);

}  // namespace k8s_auth
