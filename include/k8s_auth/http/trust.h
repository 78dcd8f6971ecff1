#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

#include "k8s_auth/base/diagnostic.h"
#include "k8s_auth/http/message.h"
#include "k8s_auth/http/root_index.h"
#include "k8s_auth/http/route.h"

namespace k8s_auth {

// Decides whether one server's chain leads to a trusted root, parsing only the roots that the chain
// names. libcurl checks the host name.
class Trust {
 public:
  // Throws 22 when --ca-file or the given roots hold no certificate.
  Trust(const Route& route, const TlsOptions& options, const Deadline& deadline);

  // This object must outlive the connections made with `context`.
  void install(SSL_CTX* context);

  // What was wrong with the last chain, and where roots were looked for.
  void explain(Diagnostic& fault) const;

 private:
  static int verify_callback(X509_STORE_CTX* chain, void* trust);
  bool verify(X509_STORE_CTX* chain);
  bool verify_with_known_roots(X509_STORE_CTX* chain);
  void add_file(const std::string& path);
  bool add_folders();

  std::vector<std::shared_ptr<const RootIndex>> indexes_;
  std::vector<std::string> unread_folders_;
  std::vector<std::string> sources_;
  std::string pinned_sha1_;
  std::string problem_;
  std::string issuer_;
};

}  // namespace k8s_auth
