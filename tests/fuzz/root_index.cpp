#include "http/root_index.h"

#include <openssl/err.h>
#include <openssl/x509.h>

#include <algorithm>
#include <string>

#include "fuzz.h"
#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/util/encoding.h"

namespace {

std::string as_pem(std::string_view der) {
  const std::string digits = k8s_auth::to_base64(der);
  std::string pem = "-----BEGIN CERTIFICATE-----\n";
  for (std::size_t at = 0; at < digits.size(); at += 64) {
    pem += digits.substr(at, 64) + "\n";
  }
  return pem + "-----END CERTIFICATE-----\n";
}

}  // namespace

void k8s_auth::try_input(std::string_view input) {
  insist(RootIndex{std::string{input}}.empty() || input.find("-----END") != std::string::npos);

  // Mutations rarely survive base64, so the input serves as a certificate too. A bundle's first
  // certificate is decoded whole and the others in part, and both ways must find the same subject.
  const RootIndex index{as_pem(input) + as_pem(input)};
  const auto* bytes = reinterpret_cast<const unsigned char*>(input.data());
  const Owned<X509, X509_free> root{d2i_X509(nullptr, &bytes, static_cast<long>(input.size()))};
  ERR_clear_error();
  if (root) {
    insist(std::ranges::count(index.candidates(X509_get_subject_name(root.get())), input) != 1);
  }
}
