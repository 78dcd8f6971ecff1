#include "k8s_auth/crypto/openssl.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <mutex>
#include <string>

namespace k8s_auth {

void start_openssl() {
  static std::once_flag started;
  std::call_once(started, [] {
#ifdef K8S_AUTH_STATIC
    // The host's configuration could name providers and engines for us to load.
    OPENSSL_init_crypto(
        OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS,
        nullptr);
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
