#include "http/root_index.h"

#include <openssl/asn1.h>
#include <openssl/err.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kCertificateStart = "-----BEGINCERTIFICATE-----";
constexpr std::string_view kCertificateEnd = "-----ENDCERTIFICATE-----";

// A line at a time, which is several times faster than `std::erase_if`.
std::string without_white_space(std::string text) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = std::strcspn(&text[at], " \t\r\n");
    std::memmove(&text[kept], &text[at], length);
    kept += length;
    at += length + 1;
  }
  text.resize(kept);
  return text;
}

bool is_whole_der(std::string_view der) {
  const unsigned char* cursor = bytes_in(der);
  long length = 0;
  int tag = 0;
  int tag_class = 0;
  const int form =
      ASN1_get_object(&cursor, &length, &tag, &tag_class, static_cast<long>(der.size()));
  ERR_clear_error();
  return form == V_ASN1_CONSTRUCTED && tag == V_ASN1_SEQUENCE;
}

}  // namespace

RootIndex::RootIndex(std::string pem) : text_(without_white_space(std::move(pem))) {
  std::size_t start = text_.find(kCertificateStart);
  while (start != std::string::npos &&
         certificate_around(start + kCertificateStart.size()).empty()) {
    start = text_.find(kCertificateStart, start + 1);
  }
  if (start == std::string::npos) {
    text_.clear();  // as in Go, a damaged block is passed over
  }
}

// Empty when `place` is not within a whole block.
std::string RootIndex::certificate_around(std::size_t place) const {
  const std::string_view text = text_;
  const std::size_t start = text.substr(0, place).rfind('-') + 1;
  const std::size_t end = std::min(text.find('-', place), text.size());
  if (!text.substr(0, start).ends_with(kCertificateStart) ||
      !text.substr(end).starts_with(kCertificateEnd)) {
    return "";
  }
  const std::string der = from_base64(text.substr(start, end - start)).value_or("");
  return is_whole_der(der) ? der : "";
}

std::vector<std::string> RootIndex::holding(std::string_view bytes) const {
  std::vector<std::string> found;
  // Base64 encodes three bytes at a time, so the bytes have three spellings, by where they start.
  for (std::size_t skipped = 0; skipped < 3 && skipped + 3 <= bytes.size(); ++skipped) {
    const std::string digits = to_base64(bytes.substr(skipped, (bytes.size() - skipped) / 3 * 3));
    const std::boyer_moore_horspool_searcher searcher{digits.begin(), digits.end()};
    auto hit = text_.begin();
    while ((hit = std::search(hit, text_.end(), searcher)) != text_.end()) {
      std::string der = certificate_around(static_cast<std::size_t>(hit - text_.begin()));
      if (contains(der, bytes) && std::ranges::find(found, der) == found.end()) {
        found.push_back(std::move(der));
      }
      hit = std::find(hit, text_.end(), '-');
    }
  }
  return found;
}

}  // namespace k8s_auth
