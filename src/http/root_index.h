#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace k8s_auth {

// The certificates of a PEM bundle, found without parsing or even decoding them. OpenSSL 3.0 takes
// longer to parse the system's bundle than everything else in a login takes together.
class RootIndex {
 public:
  explicit RootIndex(std::string pem);

  [[nodiscard]] bool empty() const { return text_.empty(); }

  // DER of every certificate that holds these bytes, such as a name. This only narrows the search:
  // the caller parses each, and passes over one that is damaged or has another subject.
  [[nodiscard]] std::vector<std::string> holding(std::string_view bytes) const;

 private:
  [[nodiscard]] std::string certificate_around(std::size_t place) const;

  std::string text_;  // without white space
};

}  // namespace k8s_auth
