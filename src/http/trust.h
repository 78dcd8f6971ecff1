#pragma once

#include <openssl/types.h>

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "http/chain.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/http/message.h"
#include "k8s_auth/http/route.h"

namespace k8s_auth {

// Decides whether one server's chain leads to a trusted root, parsing only the roots that the chain
// names. libcurl checks the host name too, and it alone checks an IP address.
class Trust {
 public:
  // Throws 22 when --ca-file or the given roots hold no certificate.
  Trust(const Route& route, const TlsOptions& options, const Deadline& deadline);

  // This object must outlive the connections made with `context`. False when OpenSSL refuses.
  [[nodiscard]] bool install(SSL_CTX* context);

  [[nodiscard]] bool has_refused() const { return flaw_.has_value(); }

  // What was wrong with the last chain, and where roots were looked for.
  void explain(Diagnostic& fault) const;

  // Throws what kept a certificate from being judged, such as a lack of memory.
  void rethrow_interruption();

 private:
  static int verify_callback(X509_STORE_CTX* chain, void* trust);
  std::optional<ChainFlaw> find_flaw(const SSL* session, const STACK_OF(X509) * stack);
  void add_file(const std::string& path);
  bool add_folders();

  RootIndexes indexes_;
  std::vector<std::string> unread_folders_;
  std::vector<std::string> sources_;
  std::string pinned_sha1_;
  bool asks_system_store_ = false;
  bool insecure_;
  bool refuses_outdated_;
  std::exception_ptr interruption_;
  std::optional<ChainFlaw> flaw_;  // of the last chain
};

}  // namespace k8s_auth
