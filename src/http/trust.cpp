#include "http/trust.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/crypto/x509.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// A host's own bundle is not ours to refuse, and some are larger than the usual limit.
constexpr std::size_t kBundleLimit = 16 * kMebibyte;

// Go's, for TLS 1.2. The last four have no forward secrecy, and only older releases offer them.
constexpr const char* kCipherSuites =
    "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA1:"
    "AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA";

// Each file is read once, however many clusters a fleet has, and even if it is a pipe.
std::shared_ptr<const RootIndex> shared_index(const std::string& path,
                                              const std::function<std::string()>& read) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const RootIndex>> known;
  const std::lock_guard lock{mutex};
  auto& index = known[path];
  if (!index || index->empty()) {
    index = std::make_shared<RootIndex>(read());
  }
  return index;
}

// The store only finds the issuers. OpenSSL then checks them as it does any other chain.
std::optional<ChainFlaw> flaw_under_system_store(const Certificates& sent, const std::string& host,
                                                 bool as_go, ChainFlaw without_store) {
  std::vector<std::string> encoded;
  for (X509* certificate : sent) {
    encoded.push_back(to_der(i2d_X509, certificate));
  }
  std::vector<std::string> issuers = issuers_in_system_store(encoded);
  if (issuers.empty()) {
    return without_store;
  }
  const auto root = std::make_shared<RootIndex>(fmt::format(
      "-----BEGIN CERTIFICATE-----{}-----END CERTIFICATE-----", to_base64(issuers.back())));
  issuers.pop_back();
  std::vector<Owned<X509, X509_free>> parsed;
  Certificates chain{sent.front()};
  for (const std::string& der : issuers) {
    if (parsed.emplace_back(from_der(d2i_X509, der))) {
      chain.push_back(parsed.back().get());
    }
  }
  return flaw_in_chain(chain, {root}, host, as_go);
}

// What only older releases of Go accept.
std::vector<Diagnostic> outdated_in(const SSL* session, const X509* leaf) {
  std::vector<Diagnostic> found;
  const auto add = [&](std::string_view what, std::string help) {
    found.push_back({.severity = Severity::kWarning,
                     .message = fmt::format("a TLS server {}, which Argo CD 3.4 refuses", what),
                     .notes = {"its certificate is " + quoted_name(X509_get_subject_name(leaf))},
                     .help = std::move(help)});
  };
  if (const SSL_CIPHER* suite = SSL_get_pending_cipher(session);
      suite != nullptr && SSL_CIPHER_get_kx_nid(suite) == NID_kx_rsa) {
    add("uses RSA key exchange", "turn on ECDHE or TLS 1.3 there");
  }
  if (ASN1_STRING_type(X509_get0_serialNumber(leaf)) == V_ASN1_NEG_INTEGER) {
    add("has a certificate with a negative serial number", "have the certificate issued again");
  }
  return found;
}

}  // namespace

Trust::Trust(const Route& route, const TlsOptions& options, const Deadline& deadline)
    : pinned_sha1_(options.pinned_sha1),
      insecure_(options.insecure),
      refuses_outdated_(route.refuses_outdated_tls) {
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
  } else {
    const auto bundles = system_root_bundles();
    if (const auto bundle = std::ranges::find_if(bundles, path_exists); bundle != bundles.end()) {
      add_file(*bundle);
    }
  }
  const auto folders =
      route.cert_dirs.empty() ? system_root_folders() : split_path_list(route.cert_dirs);
  unread_folders_.assign(folders.begin(), folders.end());
  asks_system_store_ = !kSystemStore.empty();
  if (asks_system_store_) {
    sources_.emplace_back(kSystemStore);
  }
}

void Trust::add_file(const std::string& path) {
  indexes_.push_back(
      shared_index(path, [&path] { return read_if_present(path, kBundleLimit).value_or(""); }));
  sources_.push_back(indexes_.back()->empty()
                         ? path + " (unreadable, over 16 MiB, or without certificates)"
                         : path);
}

bool Trust::add_folders() {
  const std::size_t known = indexes_.size();
  for (const std::string& folder : std::exchange(unread_folders_, {})) {
    auto index = shared_index(folder + "/", [&folder] {
      std::string pem;
      for (const std::string& name : list_folder(folder)) {
        pem +=
            read_if_present(fmt::format("{}/{}", folder, name), kBundleLimit).value_or("") + "\n";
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

bool Trust::install(SSL_CTX* context) {
  flaw_.reset();
  SSL_CTX_set_cert_verify_callback(context, verify_callback, this);
  if (!insecure_) {
    // Newer libcurls let every handshake finish, and on macOS let the keychain overrule a refusal.
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  }
  // Like Go, connect to a server that lacks RFC 5746, and never renegotiate with any.
  SSL_CTX_set_options(context, SSL_OP_LEGACY_SERVER_CONNECT | SSL_OP_NO_RENEGOTIATION);
  return SSL_CTX_set_cipher_list(context, kCipherSuites) == 1;
}

int Trust::verify_callback(X509_STORE_CTX* chain, void* trust) {
  Trust& self = *static_cast<Trust*>(trust);
  const auto* session = static_cast<const SSL*>(
      X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  if (SSL_get_verify_mode(session) == SSL_VERIFY_NONE) {
    return 0;  // OpenSSL will ignore the verdict, so there is no refusal to explain
  }
  try {
    self.flaw_ = self.find_flaw(session, X509_STORE_CTX_get0_untrusted(chain));
  } catch (...) {
    self.interruption_ = std::current_exception();  // nothing may unwind through C
    return 0;
  }
  ERR_clear_error();  // libcurl would take what a failed try left behind for its own error
  if (self.flaw_) {
    return 0;
  }
  X509_STORE_CTX_set_error(chain, X509_V_OK);
  return 1;
}

void Trust::rethrow_interruption() {
  if (interruption_) {
    std::rethrow_exception(std::exchange(interruption_, nullptr));
  }
}

std::optional<ChainFlaw> Trust::find_flaw(const SSL* session, const STACK_OF(X509) * stack) {
  X509* leaf = sk_X509_value(stack, 0);  // as the server sent them, its own first
  if (!pinned_sha1_.empty()) {
    if (equals_ignoring_case(to_hex(sha1(to_der(i2d_X509, leaf))), pinned_sha1_)) {
      return std::nullopt;
    }
    return ChainFlaw{"its thumbprint is not the expected one", leaf};
  }
  Certificates sent;
  for (int i = 0; i < sk_X509_num(stack); ++i) {
    sent.push_back(sk_X509_value(stack, i));
    // Go refuses even one that no chain needs.
    if (const auto problem = flaw_in_encoding(sent.back()); !problem.empty()) {
      return ChainFlaw{problem, sent.back()};
    }
  }
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  const std::string host = name != nullptr ? name : "";
  auto flaw = flaw_in_chain(sent, indexes_, host, refuses_outdated_);
  // The folders are hundreds of files that mostly repeat the bundle, so they come second.
  if (flaw && add_folders()) {
    flaw = flaw_in_chain(sent, indexes_, host, refuses_outdated_);
  }
  if (flaw && asks_system_store_) {
    flaw = flaw_under_system_store(sent, host, refuses_outdated_, *std::move(flaw));
  }
  if (!flaw) {
    flaw = flaw_in_leaf(leaf, host);
  }
  for (const Diagnostic& outdated : flaw ? std::vector<Diagnostic>{} : outdated_in(session, leaf)) {
    if (refuses_outdated_) {
      return ChainFlaw{outdated.message, leaf};
    }
    log::warning(outdated);
  }
  return flaw;
}

void Trust::explain(Diagnostic& fault) const {
  if (!flaw_) {
    return;
  }
  fault.message += ": " + flaw_->problem;
  if (!pinned_sha1_.empty()) {
    return;
  }
  fault.notes.push_back(flaw_->culprit);
  switch (flaw_->remedy) {
    case ChainFlaw::Remedy::kTrustTheIssuer:
      fault.notes.push_back(sources_.empty()
                                ? "no trust roots were found on this system"
                                : "the trusted roots came from " + join(sources_, ", "));
      fault.help =
          "if that issuer is yours, such as a proxy that inspects TLS, add it with --ca-file";
      break;
    case ChainFlaw::Remedy::kCheckTheClock:
      fault.topic = Topic::kOther;
      fault.help =
          fmt::format("check this machine's clock, which says {}, or renew the certificate",
                      format_time(system_now()));
      break;
    case ChainFlaw::Remedy::kCheckTheName:
      break;  // the caller's advice fits
    case ChainFlaw::Remedy::kReissue:
      fault.topic = Topic::kOther;
      fault.help = "have that certificate issued again; no setting here makes it acceptable";
      break;
  }
}

}  // namespace k8s_auth
