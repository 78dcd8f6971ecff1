#include "k8s_auth/crypto/openssl.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <mutex>

namespace k8s_auth {

void start_openssl() {
  static std::once_flag started;
  std::call_once(started, [] {
#ifdef K8S_AUTH_STATIC
    // The host's configuration could name providers and engines for us to load.
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT |
                            OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ADD_ALL_CIPHERS,
                        nullptr);
    // Naming all of OpenSSL's ciphers takes a tenth of an exchange. Only the header of an encrypted
    // PEM key is looked up among those names.
    for (const auto cipher : {EVP_des_ede3_cbc, EVP_aes_128_cbc, EVP_aes_192_cbc, EVP_aes_256_cbc,
                              EVP_camellia_128_cbc, EVP_camellia_192_cbc, EVP_camellia_256_cbc,
                              EVP_aria_128_cbc, EVP_aria_192_cbc, EVP_aria_256_cbc}) {
      EVP_add_cipher(cipher());
    }
#else
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
#endif
  });
}

}  // namespace k8s_auth
