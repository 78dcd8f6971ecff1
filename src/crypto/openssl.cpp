#include "k8s_auth/crypto/openssl.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <mutex>
#include <string>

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

int supply_password(char* buffer, int size, int /*writing*/, void* password) {
  const auto& text = *static_cast<const std::string*>(password);
  return static_cast<int>(text.copy(buffer, static_cast<std::size_t>(size)));
}

EVP_PKEY* read_private_key(std::string_view pem, std::string password) {
  start_openssl();
  const Owned<BIO, BIO_free> input{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  EVP_PKEY* key =
      input ? PEM_read_bio_PrivateKey(input.get(), nullptr, supply_password, &password) : nullptr;
  ERR_clear_error();
  return key;
}

}  // namespace k8s_auth
