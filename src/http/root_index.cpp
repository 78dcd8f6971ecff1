#include "http/root_index.h"

#include <openssl/asn1.h>
#include <openssl/err.h>
#include <openssl/x509.h>

#include <optional>

#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kCertificateStart = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kCertificateEnd = "-----END CERTIFICATE-----";

// Nine lines, which is a third of the usual root. Nearly every subject ends within them.
constexpr std::size_t kHeadLength = 600;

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

// Decodes only the first `length` characters, in whole lines. Nothing when the subject is not
// there.
std::optional<std::size_t> hash_subject(std::string_view body, std::size_t length) {
  const bool is_whole = length >= body.size();
  std::string der = decode_pem_body(is_whole ? body : body.substr(0, body.rfind('\n', length)));
  const std::size_t decoded = der.size();
  if (!is_whole) {
    der.resize(body.size());  // zeros stand for the rest, which the enclosing elements count
  }
  const auto subject = subject_of(der);
  if (!subject || subject->data() + subject->size() > der.data() + decoded) {
    return std::nullopt;
  }
  return std::hash<std::string_view>{}(*subject);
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
    const std::string_view body = std::string_view{pem_}.substr(start, end - start);
    // The first is decoded whole, so that a bundle of damaged blocks counts as empty.
    auto hash = roots_.empty() ? std::nullopt : hash_subject(body, kHeadLength);
    if (!hash) {
      hash = hash_subject(body, body.size());
    }
    if (hash) {
      roots_.push_back({*hash, start, body.size()});
    }
  }
  ERR_clear_error();  // as in Go, a damaged block is passed over
}

std::vector<std::string> RootIndex::candidates(const X509_NAME* name) const {
  const unsigned char* bytes = nullptr;
  std::size_t length = 0;
  std::vector<std::string> found;
  if (X509_NAME_get0_der(name, &bytes, &length) != 1) {
    return found;
  }
  std::string_view der{reinterpret_cast<const char*>(bytes), length};
  const std::size_t wanted = std::hash<std::string_view>{}(take_element(der).content);
  for (const Root& root : roots_) {
    if (root.subject_hash == wanted) {
      found.push_back(decode_pem_body(std::string_view{pem_}.substr(root.start, root.length)));
    }
  }
  return found;
}

}  // namespace k8s_auth
