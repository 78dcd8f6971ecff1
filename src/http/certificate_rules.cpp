#include "k8s_auth/http/certificate_rules.h"

#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <vector>

#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

using Remedy = CertificateFlaw::Remedy;

constexpr std::array kCurves{NID_secp224r1, NID_X9_62_prime256v1, NID_secp384r1, NID_secp521r1};
constexpr std::array kKeyTypes{EVP_PKEY_RSA, EVP_PKEY_EC, EVP_PKEY_ED25519};
constexpr std::array kNeverCritical{NID_authority_key_identifier, NID_subject_key_identifier,
                                    NID_info_access};
constexpr std::array kMayBeCritical{NID_key_usage,          NID_ext_key_usage,
                                    NID_basic_constraints,  NID_subject_alt_name,
                                    NID_name_constraints,   NID_crl_distribution_points,
                                    NID_policy_constraints, NID_certificate_policies,
                                    NID_policy_mappings,    NID_inhibit_any_policy};
constexpr std::array kNameTypes{GEN_DNS, GEN_IPADD, GEN_EMAIL, GEN_URI};

bool is_among(int number, std::span<const int> known) {
  return std::ranges::find(known, number) != known.end();
}

template <typename Extension, auto Free>
Owned<Extension, Free> extension_of(const X509* certificate, int nid) {
  return Owned<Extension, Free>{
      static_cast<Extension*>(X509_get_ext_d2i(certificate, nid, nullptr, nullptr))};
}

bool is_critical(const X509* certificate, int nid) {
  const int index = X509_get_ext_by_NID(certificate, nid, -1);
  return index >= 0 && X509_EXTENSION_get_critical(X509_get_ext(certificate, index)) == 1;
}

// One of a certificate's own names, or of those that it permits or excludes.
struct AltName {
  explicit AltName(const GENERAL_NAME* name) {
    const void* value = GENERAL_NAME_get0_value(name, &type);
    if (is_known_to_go()) {
      const auto* string = static_cast<const ASN1_STRING*>(value);
      const unsigned char* bytes = ASN1_STRING_get0_data(string);
      text = to_lower(std::string(bytes, bytes + ASN1_STRING_length(string)));
    }
  }

  [[nodiscard]] bool is_known_to_go() const { return is_among(type, kNameTypes); }

  [[nodiscard]] bool is_host_or_address() const { return type == GEN_DNS || type == GEN_IPADD; }

  [[nodiscard]] std::string_view uri_authority() const {
    const std::size_t start = text.find("://");
    if (type != GEN_URI || start == std::string::npos) {
      return "";
    }
    const std::string_view rest = std::string_view{text}.substr(start + 3);
    return rest.substr(0, rest.find_first_of("/?#"));
  }

  [[nodiscard]] bool is_malformed() const {
    if (type == GEN_IPADD) {
      return text.size() != 4 && text.size() != 16;
    }
    const std::string_view authority = uri_authority();
    return std::ranges::any_of(text, [](unsigned char byte) { return byte > 127; }) ||
           contains(authority, " ") || contains(authority, "[") != contains(authority, "]");
  }

  // Under name constraints of any kind, Go demands that each DNS name and URI has a domain.
  [[nodiscard]] bool lacks_domain() const {
    const std::string_view domain = type == GEN_DNS ? std::string_view{text} : uri_authority();
    const bool is_address = domain.starts_with('[') ||
                            domain.find_first_not_of("0123456789.:") == std::string_view::npos;
    return (type == GEN_DNS || type == GEN_URI) &&
           (contains(domain, "..") || domain.ends_with('.') || (type == GEN_URI && is_address));
  }

  int type = 0;
  std::string text;  // in lower case
};

using AltNames = std::vector<AltName>;

AltNames names_of(const X509* certificate) {
  const auto all =
      extension_of<GENERAL_NAMES, GENERAL_NAMES_free>(certificate, NID_subject_alt_name);
  AltNames names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    names.emplace_back(sk_GENERAL_NAME_value(all.get(), i));
  }
  return names;
}

AltNames names_in(const STACK_OF(GENERAL_SUBTREE) * subtrees) {
  AltNames names;
  for (int i = 0; i < sk_GENERAL_SUBTREE_num(subtrees); ++i) {
    names.emplace_back(sk_GENERAL_SUBTREE_value(subtrees, i)->base);
  }
  return names;
}

// The wildcard that would cover `host`.
std::string wildcard_for(std::string_view host) {
  return "*" + std::string{host.substr(std::min(host.find('.'), host.size()))};
}

bool has_name(const AltNames& names, std::string_view name) {
  return std::ranges::any_of(
      names, [&](const AltName& each) { return each.type == GEN_DNS && each.text == name; });
}

std::string_view flaw_in_constraints(const X509* authority, const X509* leaf) {
  const auto constraints =
      extension_of<NAME_CONSTRAINTS, NAME_CONSTRAINTS_free>(authority, NID_name_constraints);
  if (!constraints) {
    return "";
  }
  const AltNames permitted = names_in(constraints->permittedSubtrees);
  const AltNames excluded = names_in(constraints->excludedSubtrees);
  if (is_critical(authority, NID_name_constraints) &&
      !(std::ranges::all_of(permitted, &AltName::is_known_to_go) &&
        std::ranges::all_of(excluded, &AltName::is_known_to_go))) {
    return "an issuer has a critical name constraint of a kind that Go does not support";
  }
  const AltNames claimed = names_of(leaf);
  if (std::ranges::any_of(claimed, &AltName::lacks_domain)) {
    return "an issuer has name constraints, and one of its names has no domain to check";
  }
  const bool covers_excluded = std::ranges::any_of(excluded, [&](const AltName& name) {
    return name.type == GEN_DNS && !name.text.starts_with('.') &&
           has_name(claimed, wildcard_for(name.text));
  });
  return covers_excluded ? "its wildcard covers a name that an issuer excludes" : "";
}

std::string_view flaw_in_extensions(X509* certificate) {
  for (int i = 0; i < X509_get_ext_count(certificate); ++i) {
    X509_EXTENSION* extension = X509_get_ext(certificate, i);
    const int nid = OBJ_obj2nid(X509_EXTENSION_get_object(extension));
    if (X509_EXTENSION_get_critical(extension) == 1 &&
        (!is_among(nid, kMayBeCritical) ||
         (nid == NID_subject_alt_name &&
          std::ranges::none_of(names_of(certificate), &AltName::is_known_to_go)))) {
      return "a certificate has a critical extension that is not understood";
    }
  }
  // With no such extension, every bit is set.
  if ((X509_get_extended_key_usage(certificate) & (XKU_SSL_SERVER | XKU_ANYEKU)) == 0) {
    return "a certificate's extended key usage does not allow a TLS server";
  }
  return "";
}

std::string_view flaw_in_key(X509* certificate, bool is_leaf) {
  const EVP_PKEY* key = X509_get0_pubkey(certificate);
  const int type = key != nullptr ? EVP_PKEY_get_base_id(key) : EVP_PKEY_NONE;
  if (!is_among(type, kKeyTypes)) {
    return "a certificate's key is not RSA, ECDSA or Ed25519";
  }
  if (type == EVP_PKEY_RSA && EVP_PKEY_get_bits(key) < 2048) {
    return "a certificate's RSA key is shorter than 2048 bits";
  }
  // Go would accept it, but OpenSSL ends the handshake later without saying why.
  if (is_leaf && type == EVP_PKEY_EC &&
      (X509_get_key_usage(certificate) & KU_DIGITAL_SIGNATURE) == 0) {
    return "its key usage does not allow its ECDSA key to sign";
  }
  return "";
}

std::string_view flaw_in_signature(X509* certificate) {
  int digest = NID_undef;
  std::uint32_t flags = 0;
  // The flag excludes MD5, SHA-224, SHA-3 and unusual RSA-PSS parameters.
  if (X509_get_signature_info(certificate, &digest, nullptr, nullptr, &flags) != 1 ||
      (flags & X509_SIG_INFO_TLS) == 0 || digest == NID_sha1) {
    return "a certificate is signed with SHA-1, or another algorithm that Go does not accept";
  }
  return "";
}

std::string_view flaw_in_issuer(std::span<X509* const> path, std::size_t depth) {
  X509* issuer = path[depth];
  const bool is_old_root = depth + 1 == path.size() && X509_get_version(issuer) == X509_VERSION_1;
  if ((X509_get_extension_flags(issuer) & EXFLAG_CA) == 0 && !is_old_root) {
    return "an issuer's certificate is not marked as a CA";
  }
  if ((X509_get_key_usage(issuer) & KU_KEY_CERT_SIGN) == 0) {
    return "an issuer's key usage does not allow it to sign certificates";
  }
  // Unlike OpenSSL, Go also counts an intermediate that has its own issuer's name.
  if (const long most = X509_get_pathlen(issuer);
      most >= 0 && static_cast<long>(depth) - 1 > most) {
    return "the chain is longer than an issuer's path length allows";
  }
  return flaw_in_constraints(issuer, path.front());
}

// By its name in the certificate, so the key need not be decoded.
bool has_unknown_curve(const X509* certificate) {
  ASN1_OBJECT* kind = nullptr;
  X509_ALGOR* algorithm = nullptr;
  X509_PUBKEY_get0_param(&kind, nullptr, nullptr, &algorithm, X509_get_X509_PUBKEY(certificate));
  int form = V_ASN1_UNDEF;
  const void* curve = nullptr;
  X509_ALGOR_get0(nullptr, &form, &curve, algorithm);
  return OBJ_obj2nid(kind) == NID_X9_62_id_ecPublicKey &&
         (form != V_ASN1_OBJECT ||
          !is_among(OBJ_obj2nid(static_cast<const ASN1_OBJECT*>(curve)), kCurves));
}

}  // namespace

std::optional<CertificateFlaw> flaw_in_encoding(X509* certificate) {
  const auto flaw = [&](const char* problem) {
    return CertificateFlaw{problem, Remedy::kReissue, certificate};
  };
  if (has_unknown_curve(certificate)) {
    return flaw("a certificate's key is on an elliptic curve that Go does not support");
  }
  for (int i = 0; i < X509_get_ext_count(certificate); ++i) {
    X509_EXTENSION* extension = X509_get_ext(certificate, i);
    const ASN1_OBJECT* id = X509_EXTENSION_get_object(extension);
    if (X509_get_ext_by_OBJ(certificate, id, i) >= 0) {
      return flaw("a certificate has the same extension twice");
    }
    if (X509_EXTENSION_get_critical(extension) == 1 && is_among(OBJ_obj2nid(id), kNeverCritical)) {
      return flaw("a certificate marks a key identifier or its issuer's address as critical");
    }
  }
  if (std::ranges::any_of(names_of(certificate), &AltName::is_malformed)) {
    return flaw("a certificate has a malformed subject alternative name");
  }
  if (X509_get_ext_by_NID(certificate, NID_info_access, -1) >= 0 &&
      !extension_of<AUTHORITY_INFO_ACCESS, AUTHORITY_INFO_ACCESS_free>(certificate,
                                                                       NID_info_access)) {
    return flaw("a certificate has a malformed extension for its issuer's address");
  }
  return std::nullopt;
}

std::optional<CertificateFlaw> flaw_in_names(X509* leaf, std::string_view host) {
  const AltNames names = names_of(leaf);
  // libcurl would fall back on the common name.
  if (std::ranges::none_of(names, &AltName::is_host_or_address)) {
    return CertificateFlaw{
        "it has no subject alternative name (SAN), and its common name does not count",
        Remedy::kReissue, leaf};
  }
  if (host.empty() || has_name(names, host)) {
    return std::nullopt;
  }
  const std::string wildcard = wildcard_for(host);
  if (!has_name(names, wildcard)) {
    return CertificateFlaw{"it was not issued for that name", Remedy::kCheckTheName, leaf};
  }
  // Go would accept it, but libcurl does not.
  if (std::ranges::count(wildcard, '.') < 2) {
    return CertificateFlaw{"its wildcard covers a whole top-level domain", Remedy::kReissue, leaf};
  }
  return std::nullopt;
}

std::optional<CertificateFlaw> flaw_in_path(std::span<X509* const> path) {
  for (std::size_t depth = 0; depth < path.size(); ++depth) {
    X509* certificate = path[depth];
    const bool is_trusted = depth + 1 == path.size();
    for (const std::string_view problem :
         {flaw_in_key(certificate, depth == 0), is_trusted ? "" : flaw_in_signature(certificate),
          depth == 0 ? "" : flaw_in_issuer(path, depth), flaw_in_extensions(certificate)}) {
      if (!problem.empty()) {
        return CertificateFlaw{std::string{problem}, Remedy::kReissue, certificate};
      }
    }
  }
  return std::nullopt;
}

}  // namespace k8s_auth
