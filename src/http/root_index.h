#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace k8s_auth {

// The certificates of a PEM bundle, found by subject without parsing them. OpenSSL 3.0 takes longer
// to parse the system's bundle than everything else in a login takes together.
class RootIndex {
 public:
  explicit RootIndex(std::string pem);

  [[nodiscard]] bool empty() const { return roots_.empty(); }

  // DER of every certificate whose subject is `name`, byte for byte. This only narrows the search:
  // the caller parses each, and passes over one that is damaged or has another name.
  [[nodiscard]] std::vector<std::string> candidates(const X509_NAME* name) const;

 private:
  struct Root {
    std::size_t subject_hash;
    std::size_t start;
    std::size_t length;
  };

  std::string pem_;
  std::vector<Root> roots_;
};

}  // namespace k8s_auth
