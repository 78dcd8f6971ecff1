#pragma once

#include <string>

#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/diag/secret.h"
#include "k8s_auth/util/time.h"

namespace k8s_auth {

struct ClientCertificate {
  SigningKey key;  // RSA
  std::string der;
  TimePoint not_before;
  TimePoint not_after;
};

// The first certificate whose RSA key is there too. PEM, PKCS#12 and either in base64 are told
// apart by content. Throws 23.
ClientCertificate parse_client_certificate(const std::string& bytes, const Secret& password);

}  // namespace k8s_auth
