#include "k8s_auth/crypto/rsa_key.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/diag/diagnostic.h"

namespace k8s_auth {
namespace {

std::string number_of(const EVP_PKEY* key, const char* name) {
  BIGNUM* raw = nullptr;
  if (EVP_PKEY_get_bn_param(key, name, &raw) != 1) {
    fail({.message = "cannot read an RSA key's public part"});
  }
  const Owned<BIGNUM, BN_free> number{raw};
  std::string bytes(static_cast<std::size_t>(BN_num_bytes(raw)), '\0');
  BN_bn2bin(raw, reinterpret_cast<unsigned char*>(bytes.data()));
  return bytes;
}

}  // namespace

std::optional<RsaKey> RsaKey::from_pem(std::string_view pem, const Secret& password) {
  return adopt(read_private_key(pem, password.reveal()));
}

std::optional<RsaKey> RsaKey::adopt(EVP_PKEY* key) {
  std::shared_ptr<EVP_PKEY> owned{key, EVP_PKEY_free};
  if (key == nullptr || EVP_PKEY_is_a(key, "RSA") != 1) {
    return std::nullopt;
  }
  return RsaKey{std::move(owned)};
}

RsaKey RsaKey::generate() {
  start_openssl();
  auto key = adopt(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}));
  if (!key) {
    fail({.message = "cannot generate an RSA key"});
  }
  return *std::move(key);
}

std::string RsaKey::sign(Signature signature, std::string_view bytes) const {
  return jws_signature(key_.get(), signature == Signature::kPs256 ? "PS256" : "RS256", bytes);
}

Secret RsaKey::to_pem() const {
  const Owned<BIO, BIO_free> output{BIO_new(BIO_s_mem())};
  if (PEM_write_bio_PrivateKey(output.get(), key_.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
      1) {
    fail({.message = "cannot encode an RSA key"});
  }
  std::string pem(BIO_ctrl_pending(output.get()), '\0');
  BIO_read(output.get(), pem.data(), static_cast<int>(pem.size()));
  return Secret{std::move(pem)};
}

std::string RsaKey::modulus() const { return number_of(key_.get(), OSSL_PKEY_PARAM_RSA_N); }

std::string RsaKey::exponent() const { return number_of(key_.get(), OSSL_PKEY_PARAM_RSA_E); }

}  // namespace k8s_auth
