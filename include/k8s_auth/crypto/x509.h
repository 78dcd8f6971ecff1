#pragma once

#include <openssl/x509v3.h>

#include <string_view>

#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/util/time.h"

// Reading the parts of a certificate.
namespace k8s_auth {

TimePoint time_of(const ASN1_TIME* time);
std::string_view text_of(const ASN1_STRING* string);

// Null when it is missing or malformed.
template <typename Extension, auto Free>
Owned<Extension, Free> extension_of(const X509* certificate, int nid) {
  return Owned<Extension, Free>{
      static_cast<Extension*>(X509_get_ext_d2i(certificate, nid, nullptr, nullptr))};
}

bool has_alt_name(const X509* certificate, bool (*fits)(const GENERAL_NAME&));

// Why Go cannot parse a certificate that OpenSSL has parsed. Empty when it can.
std::string_view flaw_in_encoding(const X509* certificate);

}  // namespace k8s_auth
