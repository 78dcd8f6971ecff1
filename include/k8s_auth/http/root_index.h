#pragma once

#include <openssl/types.h>

#include <cstdint>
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

  // DER of every certificate whose subject may equal `name`, and rarely of another: this only
  // narrows the search, and OpenSSL still compares the names.
  [[nodiscard]] std::vector<std::string> candidates(const X509_NAME* name) const;

 private:
  struct Root {
    std::uint64_t subject_sketch;
    std::size_t start;
    std::size_t length;
  };

  std::string pem_;
  std::vector<Root> roots_;
};

}  // namespace k8s_auth
