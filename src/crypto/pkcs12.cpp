#include "crypto/pkcs12.h"

#include <openssl/pkcs12.h>
#include <openssl/rc2.h>

#include <array>
#include <string>

namespace k8s_auth {
namespace {

// PKCS#12 tells no password (null) from an empty one, and writers use both.
using Passphrase = const char*;

// RC2 is only in the legacy provider, which a static program cannot load. Its bare functions are
// still in libcrypto.
std::optional<std::string> decrypt_rc2(const X509_ALGOR& algorithm, int key_size,
                                       const ASN1_OCTET_STRING& sealed, Passphrase password) {
  const Owned<PBEPARAM, PBEPARAM_free> parameters{static_cast<PBEPARAM*>(
      ASN1_TYPE_unpack_sequence(ASN1_ITEM_rptr(PBEPARAM), algorithm.parameter))};
  if (!parameters || sealed.length == 0 || sealed.length % RC2_BLOCK != 0) {
    return std::nullopt;
  }
  const auto derive = [&](int purpose, int size, unsigned char* out) {
    return PKCS12_key_gen_utf8(password, -1, parameters->salt->data, parameters->salt->length,
                               purpose, static_cast<int>(ASN1_INTEGER_get(parameters->iter)), size,
                               out, EVP_sha1()) == 1;
  };
  std::array<unsigned char, RC2_KEY_LENGTH> key{};
  std::array<unsigned char, RC2_BLOCK> iv{};
  if (!derive(PKCS12_KEY_ID, key_size, key.data()) || !derive(PKCS12_IV_ID, RC2_BLOCK, iv.data())) {
    return std::nullopt;
  }
  std::vector<unsigned char> plain(static_cast<std::size_t>(sealed.length));
  RC2_KEY schedule{};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  RC2_set_key(&schedule, key_size, key.data(), key_size * 8);
  RC2_cbc_encrypt(sealed.data, plain.data(), sealed.length, &schedule, iv.data(), RC2_DECRYPT);
#pragma GCC diagnostic pop
  return std::string{plain.begin(), plain.end()};  // the padding stays: DER states its own length
}

std::optional<std::string> decrypt_part(const X509_ALGOR& algorithm,
                                        const ASN1_OCTET_STRING& sealed, Passphrase password) {
  const int scheme = OBJ_obj2nid(algorithm.algorithm);
  if (scheme == NID_pbe_WithSHA1And40BitRC2_CBC || scheme == NID_pbe_WithSHA1And128BitRC2_CBC) {
    return decrypt_rc2(algorithm, scheme == NID_pbe_WithSHA1And40BitRC2_CBC ? 5 : RC2_KEY_LENGTH,
                       sealed, password);
  }
  unsigned char* plain = nullptr;
  int size = 0;
  if (PKCS12_pbe_crypt(&algorithm, password, -1, sealed.data, sealed.length, &plain, &size, 0) ==
      nullptr) {
    return std::nullopt;
  }
  std::string bytes{plain, plain + size};
  OPENSSL_clear_free(plain, static_cast<std::size_t>(size));
  return bytes;
}

void add_sealed_key(const X509_SIG& sealed_key, Passphrase password, KeyMaterial& material) {
  const X509_ALGOR* algorithm = nullptr;
  const ASN1_OCTET_STRING* sealed = nullptr;
  X509_SIG_get0(&sealed_key, &algorithm, &sealed);
  const std::size_t before = material.keys.size();
  material.add_key(decrypt_part(*algorithm, *sealed, password).value_or(""));
  material.locked |= material.keys.size() == before;
}

void add_bags(const STACK_OF(PKCS12_SAFEBAG) * bags, Passphrase password, KeyMaterial& material) {
  for (int index = 0; index < sk_PKCS12_SAFEBAG_num(bags); ++index) {
    const PKCS12_SAFEBAG* bag = sk_PKCS12_SAFEBAG_value(bags, index);
    if (const X509_SIG* sealed = PKCS12_SAFEBAG_get0_pkcs8(bag)) {
      add_sealed_key(*sealed, password, material);
    } else if (const PKCS8_PRIV_KEY_INFO* plain = PKCS12_SAFEBAG_get0_p8inf(bag)) {
      if (EVP_PKEY* key = EVP_PKCS82PKEY(plain)) {
        material.keys.emplace_back(key);
      }
    } else if (X509* certificate = PKCS12_SAFEBAG_get1_cert(bag)) {
      material.certificates.emplace_back(certificate);
    }
  }
}

void free_bags(STACK_OF(PKCS12_SAFEBAG) * bags) {
  sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
}
void free_safes(STACK_OF(PKCS7) * safes) { sk_PKCS7_pop_free(safes, PKCS7_free); }

using Bags = Owned<STACK_OF(PKCS12_SAFEBAG), free_bags>;

Bags open_safe(PKCS7* safe, Passphrase password) {
  if (safe->d.ptr == nullptr || !PKCS7_type_is_encrypted(safe)) {
    return Bags{safe->d.ptr == nullptr ? nullptr : PKCS12_unpack_p7data(safe)};
  }
  const PKCS7_ENC_CONTENT& content = *safe->d.encrypted->enc_data;
  if (content.enc_data == nullptr) {
    return nullptr;
  }
  const std::string der =
      decrypt_part(*content.algorithm, *content.enc_data, password).value_or("");
  const unsigned char* start = bytes_in(der);
  void* bags = ASN1_item_d2i(nullptr, &start, static_cast<long>(der.size()),
                             ASN1_ITEM_rptr(PKCS12_SAFEBAGS));
  return Bags{static_cast<STACK_OF(PKCS12_SAFEBAG)*>(bags)};
}

KeyMaterial open_pkcs12(PKCS12* file, Passphrase password) {
  if (PKCS12_mac_present(file) == 1 && PKCS12_verify_mac(file, password, -1) != 1) {
    return {.locked = true};
  }
  KeyMaterial material;
  const Owned<STACK_OF(PKCS7), free_safes> safes{PKCS12_unpack_authsafes(file)};
  for (int index = 0; index < sk_PKCS7_num(safes.get()); ++index) {
    const Bags bags = open_safe(sk_PKCS7_value(safes.get(), index), password);
    material.locked |= bags == nullptr;
    add_bags(bags.get(), password, material);
  }
  return material;
}

}  // namespace

void KeyMaterial::add_certificate(std::string_view der) {
  if (X509* certificate = from_der(d2i_X509, der)) {
    certificates.emplace_back(certificate);
  }
}

void KeyMaterial::add_key(std::string_view der) {
  if (EVP_PKEY* key = from_der(d2i_AutoPrivateKey, der)) {
    keys.emplace_back(key);
  }
}

void KeyMaterial::add_encrypted_key(std::string_view der, const Secret& password) {
  if (const Owned<X509_SIG, X509_SIG_free> sealed{from_der(d2i_X509_SIG, der)}) {
    add_sealed_key(*sealed, password.reveal().c_str(), *this);
  }
}

std::optional<KeyMaterial> read_pkcs12(std::string_view bytes, const Secret& password) {
  start_openssl();
  const Owned<PKCS12, PKCS12_free> file{from_der(d2i_PKCS12, bytes)};
  if (!file) {
    return std::nullopt;
  }
  KeyMaterial material = open_pkcs12(file.get(), password.reveal().c_str());
  if (material.locked && password.empty()) {
    return open_pkcs12(file.get(), nullptr);
  }
  return material;
}

}  // namespace k8s_auth
