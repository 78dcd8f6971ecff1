#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/provider.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/checks/checks.h"
#include "k8s_auth/crypto/x509.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

struct PemBlock {
  std::string type;
  bool has_headers = false;
  std::string der;
};

constexpr std::string_view kPemBegin = "-----BEGIN ";
constexpr std::string_view kPemEnd = "-----END ";
constexpr std::string_view kPemDashes = "-----";

// As Go's encoding/pem does, it passes over a malformed block in silence.
std::vector<PemBlock> blocks_that_go_reads(std::string_view text) {
  std::vector<PemBlock> blocks;
  std::optional<PemBlock> open;
  std::string body;
  for (const std::string_view untrimmed : split(text, '\n')) {
    const std::string_view line = trim_end(untrimmed, " \t\r");
    if (line.starts_with(kPemBegin) && line.ends_with(kPemDashes)) {
      const std::size_t length = line.size() - kPemBegin.size() - kPemDashes.size();
      open = PemBlock{.type = std::string{line.substr(kPemBegin.size(), length)}};
      body.clear();
    } else if (open && line.starts_with(kPemEnd)) {
      std::erase_if(body, [](char each) { return each == ' ' || each == '\t'; });
      const auto der = from_base64(body);
      if (der && line.substr(kPemEnd.size()) == open->type + std::string{kPemDashes}) {
        open->der = *der;
        blocks.push_back(*open);
      }
      open.reset();
    } else if (open && body.empty() && contains(line, ":")) {
      open->has_headers = true;
    } else {
      body += line;
    }
  }
  return blocks;
}

// For text in which Go finds fewer blocks than were meant. It continues "caData …".
std::string_view flaw_in_pem(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) {
    return "starts with a byte-order mark";
  }
  if (!contains(text, kPemBegin)) {
    return contains(from_base64(trim(text)).value_or(""), kPemBegin)
               ? "is PEM with one layer of base64 too many"
               : "is not PEM text";
  }
  if (!contains(trim(text), "\n")) {
    return "is PEM on one line, with its line breaks lost";
  }
  if (text.starts_with(' ') || contains(text, " -----") || contains(text, "\t-----")) {
    return "is indented PEM";
  }
  if (contains(text, "----------")) {
    return "has two PEM blocks with no line break between them";
  }
  return text.find(kPemEnd, text.rfind(kPemBegin)) == std::string_view::npos
             ? "is cut short"
             : "has a damaged PEM block";
}

constexpr std::string_view kCertificateType = "CERTIFICATE";
constexpr std::string_view kEncodeTheFile = "encode the PEM file as it was issued: base64 -w0 FILE";

using Certificate = Owned<X509, X509_free>;

// Decoding its key is nearly all the cost of parsing a certificate, and a fleet has thousands. With
// no algorithm to hand, OpenSSL leaves the key alone.
OSSL_LIB_CTX* without_algorithms() {
  static OSSL_LIB_CTX* const context = [] {
    OSSL_LIB_CTX* made = OSSL_LIB_CTX_new();
    OSSL_PROVIDER_load(made, "null");
    return made;
  }();
  return context;
}

Certificate parse_certificate(const PemBlock& block, bool with_key) {
  start_openssl();
  const auto* bytes = reinterpret_cast<const unsigned char*>(block.der.data());
  const unsigned char* end = bytes + block.der.size();
  Certificate parsed{reinterpret_cast<X509*>(
      ASN1_item_d2i_ex(nullptr, &bytes, static_cast<long>(end - bytes), ASN1_ITEM_rptr(X509),
                       with_key ? nullptr : without_algorithms(), nullptr))};
  ERR_clear_error();
  return bytes == end ? std::move(parsed) : nullptr;
}

// Empty when Go takes the certificate.
std::string refusal_of(const Certificate& certificate) {
  if (!certificate) {
    return "a certificate is damaged";
  }
  if (ASN1_STRING_type(X509_get0_serialNumber(certificate.get())) == V_ASN1_NEG_INTEGER) {
    return "a certificate has a negative serial number";
  }
  return std::string{flaw_in_encoding(certificate.get())};
}

TimePoint end_of(const Certificate& certificate) {
  return time_of(X509_get0_notAfter(certificate.get()));
}

bool is_private_key(const PemBlock& block) { return block.type.ends_with("PRIVATE KEY"); }

std::string why_no_certificate(std::string_view text, std::span<const PemBlock> blocks) {
  if (blocks.empty()) {
    return std::string{flaw_in_pem(text)};
  }
  return std::ranges::any_of(blocks, is_private_key) ? "holds a private key, and no certificate"
                                                     : "has no block of the type CERTIFICATE";
}

std::size_t count_certificate_starts(std::string_view text) {
  constexpr std::string_view kStart = "BEGIN CERTIFICATE-";
  return (text.size() - replace_all(text, kStart, "").size()) / kStart.size();
}

void check_authorities(std::string_view field, Cluster& cluster) {
  const std::vector<PemBlock> blocks = blocks_that_go_reads(cluster.ca_pem);
  std::string trusted;
  std::size_t count = 0;
  std::string flaw;
  TimePoint last_end;
  for (const PemBlock& block : blocks) {
    if (block.type != kCertificateType || block.has_headers) {
      continue;
    }
    const Certificate certificate = parse_certificate(block, false);
    if (const std::string refusal = refusal_of(certificate); !refusal.empty()) {
      flaw = "cannot be read by Go: " + refusal;
      continue;
    }
    trusted += fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", kCertificateType,
                           to_base64(block.der));
    last_end = std::max(last_end, end_of(certificate));
    ++count;
  }
  if (count == 0) {
    add_diagnostic(cluster, Severity::kFault,
                   fmt::format("the client cannot load the cluster's CA: {} {}", field,
                               flaw.empty() ? why_no_certificate(cluster.ca_pem, blocks) : flaw),
                   flaw.empty() ? std::string{kEncodeTheFile} : "have the CA issued again");
    return;
  }
  if (count < count_certificate_starts(cluster.ca_pem)) {
    add_diagnostic(cluster, Severity::kWarning,
                   fmt::format("the client passes over some of the CAs: {} {}", field,
                               flaw.empty() ? flaw_in_pem(cluster.ca_pem) : flaw),
                   std::string{kEncodeTheFile});
  }
  if (last_end <= system_now()) {
    cluster.diagnostics.push_back(
        {.code = Exit::kInvalid,
         .message = fmt::format("the CA in {} expired at {}", field, format_time(last_end)),
         .origin = cluster.place,
         .help = "give the cluster's present CA",
         .expired_at = last_end});
  }
  cluster.ca_expiry = last_end;
  cluster.ca_pem = trusted;
  cluster.ca_file.clear();
}

std::string flaw_in_key(std::string_view text, const Certificate& leaf) {
  const std::vector<PemBlock> blocks = blocks_that_go_reads(text);
  const auto block = std::ranges::find_if(blocks, is_private_key);
  if (block == blocks.end()) {
    return std::string{blocks.empty() ? flaw_in_pem(text) : "holds no private key"};
  }
  if (block->has_headers || block->type.starts_with("ENCRYPTED")) {
    return "is encrypted, and the client has no password for it";
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(block->der.data());
  const Owned<EVP_PKEY, EVP_PKEY_free> key{
      d2i_AutoPrivateKey(nullptr, &bytes, static_cast<long>(block->der.size()))};
  const bool matches = key && X509_check_private_key(leaf.get(), key.get()) == 1;
  ERR_clear_error();
  if (!key) {
    return "is damaged, or is not a TLS key";
  }
  return matches ? "" : "is the key of another certificate";
}

// The first certificate is the client's own.
Certificate leaf_of(std::span<const PemBlock> blocks, bool with_key) {
  const auto first = std::ranges::find(blocks, kCertificateType, &PemBlock::type);
  return first == blocks.end() ? nullptr : parse_certificate(*first, with_key);
}

void check_key_pair(std::string_view certificate_field, std::string_view key_field,
                    Cluster& cluster) {
  const auto refuse = [&](std::string_view field, std::string_view flaw) {
    cluster.diagnostics.push_back(
        {.code = Exit::kCredentialFile,
         .message = fmt::format("the client certificate cannot be used: {} {}", field, flaw),
         .origin = cluster.place,
         .help = "give the certificate and its own key, each as base64 of the whole PEM file"});
  };
  const std::vector<PemBlock> blocks = blocks_that_go_reads(cluster.client_certificate_pem);
  const Certificate leaf = leaf_of(blocks, true);
  if (std::ranges::count(blocks, kCertificateType, &PemBlock::type) == 0) {
    refuse(certificate_field, why_no_certificate(cluster.client_certificate_pem, blocks));
  } else if (const std::string refusal = refusal_of(leaf); !refusal.empty()) {
    refuse(certificate_field, "cannot be read by Go: " + refusal);
  } else if (const std::string flaw = flaw_in_key(cluster.client_key_pem.reveal(), leaf);
             !flaw.empty()) {
    refuse(key_field, flaw);
  } else if (cluster.bearer_token.empty() &&  // an API server goes on to the token
             (X509_get_extended_key_usage(leaf.get()) & (XKU_SSL_CLIENT | XKU_ANYEKU)) == 0) {
    refuse(certificate_field, "was not issued for a TLS client");
  }
}

// As bytes: kubectl decodes nothing.
std::string read_named_file(const std::string& path, std::string_view field, Cluster& cluster) {
  auto bytes = read_bytes_if_present(path, kManifestLimit);
  if (!bytes) {
    cluster.diagnostics.push_back(
        {.code = Exit::kCredentialFile,
         .message = fmt::format("cannot read the {} file {}", field, path),
         .origin = cluster.place,
         .help = "correct the path, which starts at the kubeconfig's "
                 "folder, or the file's permissions"});
  }
  return bytes.value_or("");
}

}  // namespace

void check_certificates(Cluster& cluster, bool for_argocd, Depth depth) {
  const auto take_in = [&](const std::string& text, const std::string& path,
                           std::string_view field) {
    return depth == Depth::kLint || path.empty() ? text : read_named_file(path, field, cluster);
  };
  cluster.ca_pem = take_in(cluster.ca_pem, cluster.ca_file, "certificate-authority");
  if (!cluster.ca_pem.empty()) {
    check_authorities(for_argocd ? "caData" : "certificate-authority", cluster);
  }
  cluster.client_certificate_pem = take_in(cluster.client_certificate_pem,
                                           cluster.client_certificate_file, "client-certificate");
  if (!cluster.client_certificate_pem.empty()) {
    cluster.client_key_pem =
        Secret{take_in(cluster.client_key_pem.reveal(), cluster.client_key_file, "client-key")};
  }
  if (!cluster.client_certificate_pem.empty() && !cluster.client_key_pem.empty()) {
    check_key_pair(for_argocd ? "certData" : "client-certificate",
                   for_argocd ? "keyData" : "client-key", cluster);
  }
}

std::optional<TimePoint> certificate_expiry(std::string_view pem) {
  const Certificate leaf = leaf_of(blocks_that_go_reads(pem), false);
  return leaf ? std::optional{end_of(leaf)} : std::nullopt;
}

}  // namespace k8s_auth::doctor
