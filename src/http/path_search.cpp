#include "http/path_search.h"

#include <openssl/x509v3.h>

#include <algorithm>

namespace k8s_auth {
namespace {

using CertificatePath = std::vector<X509*>;

// Go's limit too. Without one, a server could send certificates that form countless paths.
constexpr int kMostIssuers = 100;

// 112 bits, whatever the system's OpenSSL is configured to allow.
constexpr int kSecurityLevel = 2;

std::string_view bytes_of(const X509_NAME* name) {
  const unsigned char* bytes = nullptr;
  std::size_t length = 0;
  X509_NAME_get0_der(name, &bytes, &length);
  return {reinterpret_cast<const char*>(bytes), length};
}

// Go compares names byte for byte; OpenSSL would ignore case and string types.
bool has_subject(const X509* certificate, const X509_NAME* name) {
  return bytes_of(X509_get_subject_name(certificate)) == bytes_of(name);
}

// Holds OpenSSL to our path. Its own test would also insist on key ids, which are hints to Go.
int is_next_in_path(X509_STORE_CTX* check, X509* certificate, X509* issuer) {
  const auto& path = *static_cast<const CertificatePath*>(X509_STORE_CTX_get_app_data(check));
  const auto place = std::ranges::find(path, certificate);
  return path.end() - place > 1 && place[1] == issuer ? 1 : 0;
}

void free_borrowed(STACK_OF(X509) * certificates) { sk_X509_free(certificates); }

auto stack_of(std::span<X509* const> certificates) {
  Owned<STACK_OF(X509), free_borrowed> stack{sk_X509_new_null()};
  for (X509* certificate : certificates) {
    if (sk_X509_push(stack.get(), certificate) <= 0) {
      throw std::bad_alloc{};
    }
  }
  return stack;
}

CertificateFlaw describe_refusal(int error, X509* certificate) {
  using enum CertificateFlaw::Remedy;
  switch (error) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return {X509_verify_cert_error_string(error), kCheckTheClock, certificate};
    case X509_V_ERR_PERMITTED_VIOLATION:
    case X509_V_ERR_EXCLUDED_VIOLATION:
      return {"an issuer's name constraints do not allow one of its names", kReissue, certificate};
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      return {"a certificate has the same name as its issuer, and no key id to tell them apart",
              kReissue, certificate};
    default:
      return {X509_verify_cert_error_string(error), kReissue, certificate};
  }
}

// Signatures, dates, name constraints and policies.
std::optional<CertificateFlaw> flaw_for_openssl(CertificatePath& path) {
  const auto untrusted = stack_of(std::span{path}.first(path.size() - 1));
  const auto trusted = stack_of(std::span{path}.last(1));
  const Owned<X509_STORE, X509_STORE_free> store{X509_STORE_new()};
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check{X509_STORE_CTX_new()};
  if (!store || !check) {
    throw std::bad_alloc{};
  }
  X509_STORE_set_check_issued(store.get(), is_next_in_path);
  if (X509_STORE_CTX_init(check.get(), store.get(), path.front(), untrusted.get()) != 1 ||
      X509_STORE_CTX_set_app_data(check.get(), &path) != 1 ||
      X509_VERIFY_PARAM_add0_policy(X509_STORE_CTX_get0_param(check.get()),
                                    OBJ_nid2obj(NID_any_policy)) != 1) {
    throw std::bad_alloc{};
  }
  X509_STORE_CTX_set0_trusted_stack(check.get(), trusted.get());
  X509_VERIFY_PARAM* rules = X509_STORE_CTX_get0_param(check.get());
  // As in Go, any trusted certificate ends a chain, and no constraint applies to a common name.
  X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_POLICY_CHECK);
  X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  X509_VERIFY_PARAM_set_auth_level(rules, kSecurityLevel);
  if (X509_verify_cert(check.get()) == 1) {
    return std::nullopt;
  }
  const auto depth = static_cast<std::size_t>(X509_STORE_CTX_get_error_depth(check.get()));
  return describe_refusal(X509_STORE_CTX_get_error(check.get()),
                          path[std::min(depth, path.size() - 1)]);
}

bool has_wrong_signature(const CertificatePath& path) {
  return std::ranges::adjacent_find(path, [](X509* certificate, const X509* issuer) {
           return X509_verify(certificate, X509_get0_pubkey(issuer)) != 1;
         }) != path.end();
}

}  // namespace

std::optional<CertificateFlaw> PathSearch::run(X509* leaf) {
  path_ = {leaf};
  const bool is_trusted_itself =
      std::ranges::any_of(roots_named(X509_get_subject_name(leaf)),
                          [leaf](const X509* root) { return X509_cmp(root, leaf) == 0; });
  if (is_trusted_itself ? is_sound() : extend()) {
    return std::nullopt;
  }
  if (flaw_) {
    return flaw_;
  }
  std::string problem = "no trusted root has issued it";
  if (issuers_tried_ > kMostIssuers) {
    problem = "its chain offers too many issuers to try";
  } else if (met_namesake_) {
    problem = "a trusted root has the right name, but a signature in the chain does not match";
  } else if (has_subject(leaf, X509_get_issuer_name(leaf))) {
    problem = "it is a self-signed certificate";
  }
  return CertificateFlaw{std::move(problem), CertificateFlaw::Remedy::kTrustTheIssuer, leaf};
}

// NOLINTNEXTLINE(misc-no-recursion): kMostIssuers bounds the depth
bool PathSearch::extend() {
  const X509_NAME* name = X509_get_issuer_name(path_.back());
  std::vector<X509*> issuers = roots_named(name);
  const std::size_t trusted = issuers.size();
  std::ranges::copy_if(sent_, std::back_inserter(issuers),
                       [name](const X509* sent) { return has_subject(sent, name); });
  for (std::size_t i = 0; i < issuers.size(); ++i) {
    if (std::ranges::any_of(path_, [&](X509* used) { return X509_cmp(used, issuers[i]) == 0; })) {
      continue;
    }
    if (++issuers_tried_ > kMostIssuers) {
      return false;
    }
    path_.push_back(issuers[i]);
    if (i < trusted ? is_sound() : extend()) {
      return true;
    }
    path_.pop_back();
  }
  return false;
}

bool PathSearch::is_sound() {
  auto flaw = flaw_in_path(path_);
  if (!flaw) {
    flaw = flaw_for_openssl(path_);
  }
  if (!flaw) {
    return true;
  }
  // What else is wrong with an issuer that only shares a name would mislead.
  if (has_wrong_signature(path_)) {
    met_namesake_ = true;
  } else if (!flaw_) {
    flaw_ = std::move(flaw);
  }
  return false;
}

std::vector<X509*> PathSearch::roots_named(const X509_NAME* name) {
  std::vector<std::string> seen;  // the system's folder repeats its bundle
  std::vector<X509*> found;
  for (const auto& index : roots_) {
    for (std::string& der : index->candidates(name)) {
      if (std::ranges::find(seen, der) != seen.end()) {
        continue;
      }
      const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
      Owned<X509, X509_free> root{d2i_X509(nullptr, &bytes, static_cast<long>(der.size()))};
      if (root && has_subject(root.get(), name) && !flaw_in_encoding(root.get())) {
        found.push_back(root.get());
        parsed_roots_.push_back(std::move(root));
      }
      seen.push_back(std::move(der));
    }
  }
  return found;
}

}  // namespace k8s_auth
