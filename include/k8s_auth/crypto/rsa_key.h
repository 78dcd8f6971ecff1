#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/diag/secret.h"

namespace k8s_auth {

enum class Signature { kRs256, kPs256 };

class RsaKey {
 public:
  // The first private key block: PKCS#8 or PKCS#1, plain or encrypted. Nothing when there is none,
  // the password is wrong, or the key is not RSA.
  static std::optional<RsaKey> from_pem(std::string_view pem, const Secret& password = {});

  // Takes ownership. Nothing when `key` is null or not RSA.
  static std::optional<RsaKey> adopt(EVP_PKEY* key);
  static RsaKey generate();

  [[nodiscard]] std::string sign(Signature signature, std::string_view bytes) const;
  [[nodiscard]] Secret to_pem() const;
  [[nodiscard]] std::string modulus() const;   // big-endian
  [[nodiscard]] std::string exponent() const;  // big-endian

 private:
  explicit RsaKey(std::shared_ptr<EVP_PKEY> key) : key_(std::move(key)) {}

  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace k8s_auth
