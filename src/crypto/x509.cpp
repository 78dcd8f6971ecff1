#include "k8s_auth/crypto/x509.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::array kCurves{NID_secp224r1, NID_X9_62_prime256v1, NID_secp384r1, NID_secp521r1};
constexpr std::array kNeverCritical{NID_authority_key_identifier, NID_subject_key_identifier,
                                    NID_info_access};

bool is_malformed(const GENERAL_NAME& name) {
  if (name.type == GEN_IPADD) {
    return name.d.iPAddress->length != 4 && name.d.iPAddress->length != 16;
  }
  if (name.type != GEN_DNS && name.type != GEN_EMAIL && name.type != GEN_URI) {
    return false;
  }
  const std::string_view text = text_of(name.d.ia5);
  std::string_view authority;
  if (name.type == GEN_URI && contains(text, "://")) {
    authority = text.substr(text.find("://") + 3);
    authority = authority.substr(0, authority.find_first_of("/?#"));
  }
  return std::ranges::any_of(text, [](unsigned char byte) { return byte > 127; }) ||
         contains(authority, " ") || contains(authority, "[") != contains(authority, "]");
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
          std::ranges::count(kCurves, OBJ_obj2nid(static_cast<const ASN1_OBJECT*>(curve))) == 0);
}

}  // namespace

TimePoint time_of(const ASN1_TIME* time) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(time, &parts) != 1) {
    return {};
  }
  const std::chrono::sys_days day{std::chrono::year{parts.tm_year + 1900} / (parts.tm_mon + 1) /
                                  parts.tm_mday};
  return from_epoch(to_epoch(day + std::chrono::hours{parts.tm_hour} +
                             std::chrono::minutes{parts.tm_min} + Seconds{parts.tm_sec}));
}

std::string_view text_of(const ASN1_STRING* string) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(string)),
          static_cast<std::size_t>(ASN1_STRING_length(string))};
}

bool has_alt_name(const X509* certificate, bool (*fits)(const GENERAL_NAME&)) {
  const auto names =
      extension_of<GENERAL_NAMES, GENERAL_NAMES_free>(certificate, NID_subject_alt_name);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    if (fits(*sk_GENERAL_NAME_value(names.get(), i))) {
      return true;
    }
  }
  return false;
}

std::string_view flaw_in_encoding(const X509* certificate) {
  if (has_unknown_curve(certificate)) {
    return "a certificate's key is on an elliptic curve that Go does not support";
  }
  for (int i = 0; i < X509_get_ext_count(certificate); ++i) {
    X509_EXTENSION* extension = X509_get_ext(certificate, i);
    const ASN1_OBJECT* id = X509_EXTENSION_get_object(extension);
    if (X509_get_ext_by_OBJ(certificate, id, i) >= 0) {
      return "a certificate has the same extension twice";
    }
    if (X509_EXTENSION_get_critical(extension) == 1 &&
        std::ranges::count(kNeverCritical, OBJ_obj2nid(id)) > 0) {
      return "a certificate marks a key identifier or its issuer's address as critical";
    }
  }
  if (has_alt_name(certificate, is_malformed)) {
    return "a certificate has a malformed subject alternative name";
  }
  if (X509_get_ext_by_NID(certificate, NID_info_access, -1) >= 0 &&
      !extension_of<AUTHORITY_INFO_ACCESS, AUTHORITY_INFO_ACCESS_free>(certificate,
                                                                       NID_info_access)) {
    return "a certificate has a malformed extension for its issuer's address";
  }
  return "";
}

}  // namespace k8s_auth
