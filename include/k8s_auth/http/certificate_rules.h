#pragma once

#include <openssl/types.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

// What Go demands of certificates and OpenSSL does not.
namespace k8s_auth {

// Why a server's certificates are refused.
struct CertificateFlaw {
  enum class Remedy { kTrustTheIssuer, kCheckTheClock, kCheckTheName, kReissue };

  std::string problem;
  Remedy remedy = Remedy::kReissue;
  X509* certificate = nullptr;  // the one at fault, borrowed from the chain
};

// Go refuses to parse such a certificate, even one that no chain needs.
std::optional<CertificateFlaw> flaw_in_encoding(X509* certificate);

// `host` is empty for an IP address, which libcurl alone compares.
std::optional<CertificateFlaw> flaw_in_names(X509* leaf, std::string_view host);

// `path` leads from the server's certificate to a trusted one.
std::optional<CertificateFlaw> flaw_in_path(std::span<X509* const> path);

}  // namespace k8s_auth
