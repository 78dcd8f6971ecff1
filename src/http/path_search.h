#pragma once

#include <openssl/x509.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "http/root_index.h"
#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/http/certificate_rules.h"

namespace k8s_auth {

using RootIndexes = std::vector<std::shared_ptr<const RootIndex>>;

// Looks for a sound path from a server's certificate to a trusted one. OpenSSL commits to the first
// issuer that looks right, where Go tries them all. So the paths are found here, by name alone, and
// OpenSSL verifies each.
class PathSearch {
 public:
  PathSearch(const RootIndexes& roots, std::span<X509* const> sent) : roots_(roots), sent_(sent) {}

  // Nothing when there is a sound path. The flaw's certificate lasts as long as this object.
  std::optional<CertificateFlaw> run(X509* leaf);

 private:
  bool extend();
  bool is_sound();
  std::vector<X509*> roots_named(const X509_NAME* name);

  const RootIndexes& roots_;
  std::span<X509* const> sent_;
  std::vector<Owned<X509, X509_free>> parsed_roots_;
  std::vector<X509*> path_;
  int issuers_tried_ = 0;
  bool met_namesake_ = false;
  std::optional<CertificateFlaw> flaw_;  // of the first path whose signatures hold
};

}  // namespace k8s_auth
