#include "k8s_auth/http/trust.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <array>
#include <map>
#include <mutex>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/crypto/openssl.h"

namespace k8s_auth {
namespace {

constexpr std::array kSystemBundles{
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Alpine
    "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat, Fedora
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
    "/etc/ssl/cert.pem",                                  // Alpine
};
constexpr std::string_view kSystemFolders = "/etc/ssl/certs:/etc/pki/tls/certs";

// A host's own bundle is not ours to refuse, and some are larger than the usual limit.
constexpr std::size_t kBundleLimit = 16 * kMebibyte;

using RootIndexes = std::vector<std::shared_ptr<const RootIndex>>;

// Each file is read once, however many clusters a fleet has, and even if it is a pipe.
std::shared_ptr<const RootIndex> shared_index(const std::string& path,
                                              const std::function<std::string()>& read) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const RootIndex>> known;
  const std::lock_guard lock{mutex};
  auto& index = known[path];
  if (!index || index->empty()) {
    index = std::make_shared<RootIndex>(decode_text(read()));
  }
  return index;
}

// OpenSSL asks for each issuer that it needs, and then searches the store that we have filled.
int add_roots_named(X509_LOOKUP* lookup, X509_LOOKUP_TYPE type, const X509_NAME* name,
                    X509_OBJECT* result) {
  X509_STORE* store = X509_LOOKUP_get_store(lookup);
  int found = 0;
  for (const auto& index : *static_cast<const RootIndexes*>(X509_LOOKUP_get_method_data(lookup))) {
    for (const std::string& der : index->candidates(name)) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
      const Owned<X509, X509_free> root{d2i_X509(nullptr, &bytes, static_cast<long>(der.size()))};
      if (type == X509_LU_X509 && root &&
          X509_NAME_cmp(X509_get_subject_name(root.get()), name) == 0 &&
          X509_STORE_add_cert(store, root.get()) == 1) {
        found = 1;
      }
    }
  }
  if (found == 0) {
    return 0;
  }
  // The result is borrowed from the store, so the reference that setting it takes is given back.
  X509* stored = X509_OBJECT_get0_X509(
      X509_OBJECT_retrieve_by_subject(X509_STORE_get0_objects(store), type, name));
  if (stored == nullptr || X509_OBJECT_set1_X509(result, stored) != 1) {
    return 0;
  }
  X509_free(stored);
  return 1;
}

X509_LOOKUP_METHOD* lazy_lookup_method() {
  static X509_LOOKUP_METHOD* const method = [] {
    X509_LOOKUP_METHOD* made = X509_LOOKUP_meth_new("roots by subject");
    X509_LOOKUP_meth_set_get_by_subject(made, add_roots_named);
    return made;
  }();
  return method;
}

std::string thumbprint_of(X509* certificate) {
  unsigned char* der = nullptr;
  const int length = i2d_X509(certificate, &der);
  const std::string bytes(der, der + std::max(length, 0));
  OPENSSL_free(der);
  return to_hex(sha1(bytes));
}

std::string issuer_of(const X509* certificate) {
  std::array<char, 256> name{};
  X509_NAME_oneline(X509_get_issuer_name(certificate), name.data(), name.size());
  return name.data();
}

}  // namespace

Trust::Trust(const Route& route, const TlsOptions& options, const Deadline& deadline)
    : pinned_sha1_(options.pinned_sha1) {
  const auto add_required = [this](std::shared_ptr<const RootIndex> index, std::string source) {
    if (index->empty()) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("there is no PEM certificate in {}", source),
            .help = "it should hold blocks that start with -----BEGIN CERTIFICATE-----"});
    }
    indexes_.push_back(std::move(index));
    sources_.push_back(std::move(source));
  };
  if (!route.ca_file.empty()) {
    add_required(
        shared_index(route.ca_file,
                     [&] {
                       return read_file(route.ca_file, {"the CA file", Exit::kInvalid}, deadline);
                     }),
        route.ca_file);
  }
  if (!options.roots_pem.empty()) {
    add_required(std::make_shared<RootIndex>(options.roots_pem), "the CA given for this server");
    return;
  }
  if (!route.cert_file.empty()) {
    add_file(route.cert_file);
  } else if (const auto* bundle = std::find_if(kSystemBundles.begin(), kSystemBundles.end(),
                                               [](const char* path) { return path_exists(path); });
             bundle != kSystemBundles.end()) {
    add_file(*bundle);
  }
  for (const auto folder : split(route.cert_dirs.empty() ? kSystemFolders : route.cert_dirs, ':')) {
    unread_folders_.emplace_back(folder);
  }
}

void Trust::add_file(const std::string& path) {
  indexes_.push_back(
      shared_index(path, [&path] { return read_if_present(path, kBundleLimit).value_or(""); }));
  sources_.push_back(indexes_.back()->empty() ? path + " (unreadable, or without certificates)"
                                              : path);
}

bool Trust::add_folders() {
  const std::size_t known = indexes_.size();
  for (const std::string& folder : std::exchange(unread_folders_, {})) {
    auto index = shared_index(folder + "/", [&folder] {
      std::string pem;
      for (const std::string& name : list_folder(folder)) {
        pem += read_if_present(fmt::format("{}/{}", folder, name)).value_or("") + "\n";
      }
      return pem;
    });
    if (!index->empty()) {
      indexes_.push_back(std::move(index));
      sources_.push_back(folder);
    }
  }
  return indexes_.size() > known;
}

void Trust::install(SSL_CTX* context) {
  problem_.clear();
  SSL_CTX_set_cert_verify_callback(context, verify_callback, this);
}

int Trust::verify_callback(X509_STORE_CTX* chain, void* trust) {
  try {
    return static_cast<Trust*>(trust)->verify(chain) ? 1 : 0;
  } catch (...) {
    X509_STORE_CTX_set_error(chain, X509_V_ERR_OUT_OF_MEM);  // nothing may unwind through C
    return 0;
  }
}

bool Trust::verify(X509_STORE_CTX* chain) {
  if (pinned_sha1_.empty()) {
    // The folders are hundreds of files that mostly repeat the bundle, so they come second.
    return verify_with_known_roots(chain) || (add_folders() && verify_with_known_roots(chain));
  }
  if (equals_ignoring_case(thumbprint_of(X509_STORE_CTX_get0_cert(chain)), pinned_sha1_)) {
    return true;
  }
  problem_ = "its thumbprint is not the expected one";
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  return false;
}

bool Trust::verify_with_known_roots(X509_STORE_CTX* chain) {
  const Owned<X509_STORE, X509_STORE_free> store{X509_STORE_new()};
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check{X509_STORE_CTX_new()};
  X509_LOOKUP* lookup = store ? X509_STORE_add_lookup(store.get(), lazy_lookup_method()) : nullptr;
  if (lookup == nullptr || !check || X509_LOOKUP_set_method_data(lookup, &indexes_) != 1 ||
      X509_STORE_CTX_init(check.get(), store.get(), X509_STORE_CTX_get0_cert(chain),
                          X509_STORE_CTX_get0_untrusted(chain)) != 1 ||
      X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(check.get()),
                             X509_STORE_CTX_get0_param(chain)) != 1) {
    throw std::bad_alloc{};
  }
  // As in Go, any trusted certificate ends a chain, self-signed or not.
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
  if (X509_verify_cert(check.get()) == 1) {
    X509_STORE_CTX_set_error(chain, X509_V_OK);
    problem_.clear();
    return true;
  }
  const int error = X509_STORE_CTX_get_error(check.get());
  X509_STORE_CTX_set_error(chain, error == X509_V_OK ? X509_V_ERR_UNSPECIFIED : error);
  problem_ = X509_verify_cert_error_string(error);
  issuer_ = issuer_of(X509_STORE_CTX_get0_cert(chain));
  ERR_clear_error();
  return false;
}

void Trust::explain(Diagnostic& fault) const {
  if (problem_.empty()) {
    return;
  }
  fault.message += ": " + problem_;
  if (!pinned_sha1_.empty()) {
    return;
  }
  fault.notes.push_back("its issuer is " + quote_outside(issuer_));
  if (contains(problem_, "expired") || contains(problem_, "not yet valid")) {
    fault.help = fmt::format("check this machine's clock, which says {}, or renew the certificate",
                             format_time(system_now()));
    return;
  }
  fault.notes.push_back(sources_.empty() ? "no trust roots were found on this system"
                                         : "the trusted roots came from " + join(sources_, ", "));
  fault.help = "if that issuer is yours, such as a proxy that inspects TLS, add it with --ca-file";
}

}  // namespace k8s_auth
