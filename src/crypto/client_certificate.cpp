#include "k8s_auth/crypto/client_certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "crypto/pkcs12.h"
#include "k8s_auth/crypto/x509.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth {
namespace {

void free_pem_part(void* part) { OPENSSL_free(part); }

// False at the end of the text.
bool add_next_pem_block(BIO* source, const Secret& password, KeyMaterial& material) {
  char* label_part = nullptr;
  char* header_part = nullptr;
  unsigned char* data_part = nullptr;
  long size = 0;
  if (PEM_read_bio(source, &label_part, &header_part, &data_part, &size) != 1) {
    return false;
  }
  const Owned<char, free_pem_part> label{label_part};
  const Owned<char, free_pem_part> header{header_part};
  const Owned<unsigned char, free_pem_part> data{data_part};

  // An encrypted PKCS#1 key names its cipher in the block's header.
  EVP_CIPHER_INFO cipher{};
  std::string phrase = password.reveal();
  if (PEM_get_EVP_CIPHER_INFO(header.get(), &cipher) != 1 ||
      PEM_do_header(&cipher, data.get(), &size, nullptr, phrase.data()) != 1) {
    material.locked = true;
    return true;
  }
  const std::string der{data.get(), data.get() + size};
  const std::string_view kind = label.get();
  if (kind == "CERTIFICATE") {
    material.add_certificate(der);
  } else if (kind == "ENCRYPTED PRIVATE KEY") {
    material.add_encrypted_key(der, password);
  } else if (kind.ends_with("PRIVATE KEY")) {
    const std::size_t before = material.keys.size();
    material.add_key(der);
    material.locked |= cipher.cipher != nullptr && material.keys.size() == before;
  }
  return true;
}

// OpenSSL refuses the indentation that YAML leaves, and blocks that `cat` ran together.
std::string tidy_pem(std::string_view text) {
  std::string tidy;
  const std::string lines = replace_all(text, "\r", "\n");
  for (const std::string_view spaced : split(lines, '\n')) {
    if (const std::string_view line = trim(spaced); !line.empty()) {
      tidy.append(line).append(line.starts_with("DEK-Info:") ? "\n\n" : "\n");
    }
  }
  return replace_all(tidy, "----------BEGIN", "-----\n-----BEGIN");
}

std::optional<KeyMaterial> read_key_material(const std::string& bytes, const Secret& password) {
  if (auto material = read_pkcs12(bytes, password)) {
    return material;
  }
  const std::string text = tidy_pem(decode_text(bytes));
  if (!contains(text, "-----BEGIN ")) {
    return std::nullopt;
  }
  const Owned<BIO, BIO_free> source{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
  KeyMaterial material;
  while (add_next_pem_block(source.get(), password, material)) {
  }
  return material;
}

[[noreturn]] void fail_certificate(std::string_view flaw, std::string_view help) {
  ERR_clear_error();
  fail({.code = Exit::kCredentialFile,
        .message = "the client certificate " + std::string{flaw},
        .help = std::string{help}});
}

ClientCertificate pair_up(EVP_PKEY* key, const X509* certificate) {
  const auto rsa = SigningKey::adopt(key);
  if (!rsa || !rsa->is_rsa()) {
    fail_certificate("has a key that is not RSA", "issue one with an RSA key of 2048 bits or more");
  }
  ERR_clear_error();
  return {.key = *rsa,
          .der = to_der(i2d_X509, certificate),
          .not_before = time_of(X509_get0_notBefore(certificate)),
          .not_after = time_of(X509_get0_notAfter(certificate))};
}

}  // namespace

ClientCertificate parse_client_certificate(const std::string& bytes, const Secret& password) {
  auto material = read_key_material(bytes, password);
  if (!material) {
    // Key Vault and Terraform hand the file over in base64.
    material = read_key_material(from_base64(tidy_pem(decode_text(bytes))).value_or(""), password);
  }
  if (!material) {
    fail_certificate("is neither PEM nor PKCS#12",
                     "supply a .pem or .pfx file that holds the certificate and its private key");
  }
  for (auto& key : material->keys) {
    for (const auto& certificate : material->certificates) {
      if (X509_check_private_key(certificate.get(), key.get()) == 1) {
        return pair_up(key.release(), certificate.get());
      }
    }
  }
  if (material->locked) {
    fail_certificate(password.empty() ? "needs a password" : "does not open with this password",
                     "set the client certificate's password; it is used exactly as given");
  }
  constexpr std::string_view kBoth = "put the certificate and its own private key in one file";
  if (material->keys.empty()) {
    fail_certificate("comes without a readable private key", kBoth);
  }
  fail_certificate(material->certificates.empty() ? "file holds a key, but no certificate"
                                                  : "does not belong to the private key beside it",
                   kBoth);
}

}  // namespace k8s_auth
