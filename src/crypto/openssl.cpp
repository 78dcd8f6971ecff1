#include "k8s_auth/crypto/openssl.h"

#include <openssl/core_dispatch.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "k8s_auth/util/text.h"

#ifdef K8S_AUTH_STATIC
// Starts OpenSSL's default provider. It is in the archive, but in no header.
extern "C" OSSL_provider_init_fn ossl_default_provider_init;
#endif

namespace k8s_auth {
namespace {

#ifdef K8S_AUTH_STATIC

// OpenSSL sets up every cipher to find one, and goes through every decoder for each certificate.
// That would be a quarter of an exchange. So its provider lists only those that we can meet.
bool is_needed(int operation, const OSSL_ALGORITHM& algorithm) {
  constexpr std::array kKeyTypes{"RSA", "RSA-PSS", "EC", "ED25519", "ED448", "DER"};
  const std::string_view names = algorithm.algorithm_names;
  const std::string_view name = names.substr(0, names.find(':'));
  if (operation == OSSL_OP_DECODER) {
    return std::ranges::count(kKeyTypes, name) > 0 &&
           (contains(algorithm.property_definition, "input=der") ||
            contains(algorithm.property_definition, "input=pem"));
  }
  // Encrypted keys use CBC, and the random generator the last two.
  return name.ends_with("-CBC") || name == "AES-128-GCM" || name == "AES-256-GCM" ||
         name == "ChaCha20-Poly1305" || name == "AES-256-CTR" || name == "AES-256-ECB";
}

// Filled once, as the provider starts. Each list ends with an empty entry.
struct LeanProvider {
  std::vector<OSSL_DISPATCH> functions;
  OSSL_FUNC_provider_query_operation_fn* list_all = nullptr;
  std::map<int, std::vector<OSSL_ALGORITHM>> needed;
};

LeanProvider& lean() {
  static LeanProvider provider;
  return provider;
}

const OSSL_ALGORITHM* list_needed(void* context, int operation, int* no_cache) {
  const OSSL_ALGORITHM* all = lean().list_all(context, operation, no_cache);
  const auto found = lean().needed.find(operation);
  return found == lean().needed.end() ? all : found->second.data();
}

int start_lean_provider(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* offered,
                        const OSSL_DISPATCH** functions, void** context) {
  if (ossl_default_provider_init(core, offered, functions, context) != 1) {
    return 0;
  }
  for (const OSSL_DISPATCH* each = *functions; each->function_id != 0; ++each) {
    lean().functions.push_back(*each);
    if (each->function_id == OSSL_FUNC_PROVIDER_QUERY_OPERATION) {
      lean().list_all = OSSL_FUNC_provider_query_operation(each);
      lean().functions.back().function = reinterpret_cast<void (*)()>(list_needed);
    }
  }
  lean().functions.push_back({});
  *functions = lean().functions.data();
  for (const int operation : {OSSL_OP_CIPHER, OSSL_OP_DECODER}) {
    int no_cache = 0;
    for (const OSSL_ALGORITHM* each = lean().list_all(*context, operation, &no_cache);
         each->algorithm_names != nullptr; ++each) {
      if (is_needed(operation, *each)) {
        lean().needed[operation].push_back(*each);
      }
    }
    lean().needed[operation].push_back({});
  }
  return 1;
}

void start() {
  // The host's configuration could name providers and engines for us to load.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT |
                          OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ADD_ALL_CIPHERS,
                      nullptr);
  if (OSSL_PROVIDER_add_builtin(nullptr, "lean", start_lean_provider) != 1 ||
      OSSL_PROVIDER_load(nullptr, "lean") == nullptr) {
    throw std::bad_alloc{};
  }
  // Naming all of OpenSSL's ciphers takes a tenth of an exchange. Only the header of an encrypted
  // PEM key is looked up among those names.
  for (const auto cipher : {EVP_des_ede3_cbc, EVP_aes_128_cbc, EVP_aes_192_cbc, EVP_aes_256_cbc,
                            EVP_camellia_128_cbc, EVP_camellia_192_cbc, EVP_camellia_256_cbc,
                            EVP_aria_128_cbc, EVP_aria_192_cbc, EVP_aria_256_cbc}) {
    EVP_add_cipher(cipher());
  }
}

#else

void start() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

#endif

}  // namespace

void start_openssl() {
  static std::once_flag started;
  std::call_once(started, start);
}

}  // namespace k8s_auth
