#pragma once

#include <optional>
#include <string>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/providers/common/login.h"
#include "k8s_auth/settings/reader.h"

// Federation: one issuer's token says who we are, and a cloud exchanges it for its own.
namespace k8s_auth {

struct IdentityToken {
  Secret value;
  std::string place;             // its file, or the variable or service that gave it
  std::optional<Claims> claims;  // nothing when it is not a JWT
  bool is_from_file = false;

  IdentityToken(std::string_view text, std::string where);
  static IdentityToken from_file(std::string_view text, const std::string& path);

  // Whether the kubelet wrote it. Only then does advice about pods and volumes fit.
  [[nodiscard]] bool is_projected() const;

  // All that it says except its times and its id, which change when it rotates. But its bytes if
  // it is not signed, names no subject, or is not valid now.
  [[nodiscard]] CacheKey key(TimePoint now) const;
};

// Reads it afresh, as it rotates on disk. A fault is noted in `settings`.
std::optional<IdentityToken> read_identity_token(SettingsReader& settings, const Setting& setting,
                                                 const Value& path);

// The source for a token that is in hand. With none, a fault has been noted and it is never asked.
Source source_of(const std::optional<IdentityToken>& token, TimePoint now);

// The side of a cloud that takes identity tokens. It knows nothing of where they come from.
struct Exchanger {
  std::string method;
  std::string audience;   // what it expects the token to be issued for
  std::vector<Hop> hops;  // the first takes the token
  Presentation presentation;
  bool takes_jwt = true;
  bool costly = false;        // as a login's
  bool keeps_expiry = false;  // the result ends when the identity token does
};

// `identity` is a login that yields an identity token. A refusal then says what was presented.
Login federate(Login identity, Exchanger exchanger);

}  // namespace k8s_auth
