#include "k8s_auth/http/root_index.h"

#include <openssl/asn1.h>
#include <openssl/err.h>
#include <openssl/x509.h>

#include <optional>

#include "k8s_auth/base/encoding.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kCertificateStart = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kCertificateEnd = "-----END CERTIFICATE-----";

struct DerElement {
  int tag = -1;  // -1 when the bytes are not DER
  int tag_class = 0;
  std::string_view content;
};

DerElement take_element(std::string_view& der) {
  const auto* start = reinterpret_cast<const unsigned char*>(der.data());
  const unsigned char* cursor = start;
  long length = 0;
  DerElement element;
  if (der.empty() || (ASN1_get_object(&cursor, &length, &element.tag, &element.tag_class,
                                      static_cast<long>(der.size())) &
                      0x80) != 0) {
    der = {};
    return {};
  }
  der.remove_prefix(static_cast<std::size_t>(cursor - start));
  element.content = der.substr(0, static_cast<std::size_t>(length));
  der.remove_prefix(element.content.size());
  return element;
}

// Equal for all spellings of one name: it ignores string types, case, spacing and order.
std::uint64_t sketch_name(std::string_view name) {
  std::uint64_t sketch = 0;
  while (!name.empty()) {
    for (std::string_view set = take_element(name).content; !set.empty();) {
      std::string_view attribute = take_element(set).content;
      take_element(attribute);  // its type
      std::string letters = to_lower(take_element(attribute).content);
      std::erase_if(letters, [](char character) { return !is_alphanumeric(character); });
      sketch += std::hash<std::string>{}(letters);
    }
  }
  return sketch;
}

std::optional<std::string_view> subject_of(std::string_view der) {
  std::string_view certificate = take_element(der).content;
  std::string_view fields = take_element(certificate).content;
  if (take_element(fields).tag_class == V_ASN1_CONTEXT_SPECIFIC) {
    take_element(fields);  // that was the version, and this is the serial number
  }
  for ([[maybe_unused]] const auto* skipped : {"signature", "issuer", "validity"}) {
    take_element(fields);
  }
  const DerElement subject = take_element(fields);
  return subject.tag == V_ASN1_SEQUENCE ? std::optional{subject.content} : std::nullopt;
}

std::string decode_pem_body(std::string_view body) {
  auto der = from_base64(body);
  if (!der) {
    der = from_base64(replace_all(replace_all(body, " ", ""), "\t", ""));  // pasted with its indent
  }
  return der.value_or("");
}

}  // namespace

RootIndex::RootIndex(std::string pem) : pem_(std::move(pem)) {
  for (std::size_t start = pem_.find(kCertificateStart); start != std::string::npos;
       start = pem_.find(kCertificateStart, start)) {
    start += kCertificateStart.size();
    const std::size_t end = pem_.find('-', start);
    if (end == std::string::npos ||
        pem_.compare(end, kCertificateEnd.size(), kCertificateEnd) != 0) {
      continue;
    }
    const std::string der = decode_pem_body(std::string_view{pem_}.substr(start, end - start));
    if (const auto subject = subject_of(der)) {
      roots_.push_back({sketch_name(*subject), start, end - start});
    } else {
      ERR_clear_error();  // as in Go, a damaged block is passed over
    }
  }
}

std::vector<std::string> RootIndex::candidates(const X509_NAME* name) const {
  const unsigned char* bytes = nullptr;
  std::size_t length = 0;
  std::vector<std::string> found;
  if (X509_NAME_get0_der(name, &bytes, &length) != 1) {
    return found;
  }
  std::string_view der{reinterpret_cast<const char*>(bytes), length};
  const std::uint64_t wanted = sketch_name(take_element(der).content);
  for (const Root& root : roots_) {
    if (root.subject_sketch == wanted) {
      found.push_back(decode_pem_body(std::string_view{pem_}.substr(root.start, root.length)));
    }
  }
  return found;
}

}  // namespace k8s_auth
