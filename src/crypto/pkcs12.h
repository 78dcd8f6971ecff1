#pragma once

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <optional>
#include <string_view>
#include <vector>

#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/diag/secret.h"

namespace k8s_auth {

// All that a file holds, in its order.
struct KeyMaterial {
  std::vector<Owned<EVP_PKEY, EVP_PKEY_free>> keys;
  std::vector<Owned<X509, X509_free>> certificates;
  bool locked = false;  // the password did not open some part

  // Each passes over what does not parse.
  void add_certificate(std::string_view der);
  void add_key(std::string_view der);  // PKCS#8 or PKCS#1
  void add_encrypted_key(std::string_view der, const Secret& password);
};

// Nothing when `bytes` is not PKCS#12. Old files open too, without OpenSSL's legacy provider.
std::optional<KeyMaterial> read_pkcs12(std::string_view bytes, const Secret& password);

}  // namespace k8s_auth
