// The system's store of trusted roots.
#include <array>

#include "k8s_auth/os/system.h"
#include "os/primitives.h"

// This needs windows.h first.
#include <wincrypt.h>

namespace k8s_auth {
namespace {

// Windows may fetch a missing issuer, or a root that it has not needed before.
constexpr DWORD kLongestFetch = 5000;

// OpenSSL checks the dates too, and says more about them.
constexpr DWORD kLeftToOpenSsl = CERT_TRUST_IS_NOT_TIME_VALID;

void close_store(HCERTSTORE store) { CertCloseStore(store, 0); }

}  // namespace

constexpr std::string_view kSystemStore = "Windows' certificate store";

std::vector<const char*> system_root_bundles() { return {}; }

std::vector<std::string_view> system_root_folders() { return {}; }

std::vector<std::string> issuers_in_system_store(const std::vector<std::string>& chain) {
  const std::unique_ptr<void, decltype(&close_store)> sent{
      CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0, 0, nullptr), close_store};
  PCCERT_CONTEXT leaf = nullptr;
  for (const std::string& der : chain) {
    CertAddEncodedCertificateToStore(sent.get(), X509_ASN_ENCODING,
                                     static_cast<const BYTE*>(static_cast<const void*>(der.data())),
                                     static_cast<DWORD>(der.size()), CERT_STORE_ADD_ALWAYS,
                                     &der == chain.data() ? &leaf : nullptr);
  }
  const std::unique_ptr<const CERT_CONTEXT, decltype(&CertFreeCertificateContext)> owned_leaf{
      leaf, CertFreeCertificateContext};

  std::string purpose = szOID_PKIX_KP_SERVER_AUTH;
  std::array purposes{purpose.data()};
  CERT_CHAIN_PARA wanted{.cbSize = sizeof wanted,
                         .RequestedUsage = {USAGE_MATCH_TYPE_AND, {1, purposes.data()}},
                         .dwUrlRetrievalTimeout = kLongestFetch};
  PCCERT_CHAIN_CONTEXT built = nullptr;
  if (leaf == nullptr || CertGetCertificateChain(nullptr, leaf, nullptr, sent.get(), &wanted, 0,
                                                 nullptr, &built) == 0) {
    return {};
  }
  const std::unique_ptr<const CERT_CHAIN_CONTEXT, decltype(&CertFreeCertificateChain)> owned_chain{
      built, CertFreeCertificateChain};
  if ((built->TrustStatus.dwErrorStatus & ~kLeftToOpenSsl) != 0 || built->cChain != 1) {
    return {};
  }
  const CERT_SIMPLE_CHAIN& links = *built->rgpChain[0];
  std::vector<std::string> issuers;
  // A server's own certificate may be in the store too.
  for (DWORD i = links.cElement == 1 ? 0 : 1; i < links.cElement; ++i) {
    const CERT_CONTEXT& issuer = *links.rgpElement[i]->pCertContext;
    issuers.emplace_back(issuer.pbCertEncoded, issuer.pbCertEncoded + issuer.cbCertEncoded);
  }
  return issuers;
}

}  // namespace k8s_auth
