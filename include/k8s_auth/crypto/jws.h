#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/diag/secret.h"

// The signatures of JWTs: RS, PS and ES, each with SHA-256, SHA-384 or SHA-512.
namespace k8s_auth {

// `algorithm` is a name such as "PS256". Throws 23 when the key cannot make that signature.
std::string jws_signature(EVP_PKEY* key, std::string_view algorithm, std::string_view bytes);

// An RSA key, which signs with RS256, or an EC key, whose curve chooses the algorithm.
class SigningKey {
 public:
  // Nothing when `pem` holds no such private key, or only an encrypted one.
  static std::optional<SigningKey> from_pem(std::string_view pem);

  [[nodiscard]] std::string_view algorithm() const { return algorithm_; }

  // The public half of an EC key. Null for an RSA key.
  [[nodiscard]] Json public_jwk() const;

  // Adds `alg` to the header.
  [[nodiscard]] Secret sign_jwt(Json header, const Json& payload) const;

 private:
  SigningKey(std::shared_ptr<EVP_PKEY> key, std::string_view algorithm)
      : key_(std::move(key)), algorithm_(algorithm) {}

  std::shared_ptr<EVP_PKEY> key_;
  std::string_view algorithm_;
};

// Empty when a key of the JWK set signed `token`. Otherwise it continues "the token …".
std::string_view signature_flaw(std::string_view token, const Json& key_set);

}  // namespace k8s_auth
