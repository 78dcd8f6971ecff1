#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/http/message.h"

// An issuer of tokens, as an API server or a cloud reads it: discovery, and then the keys.
namespace k8s_auth {

inline constexpr std::string_view kDiscoveryPath = "/.well-known/openid-configuration";
inline constexpr std::string_view kKeysPath = "/openid/v1/jwks";  // on an API server

// NOLINTNEXTLINE(bugprone-exception-escape): an empty `Json` never takes the path that throws
struct IssuerView {
  enum class Flaw {
    kNone,
    kUnreachable,      // from here, which says little about the receiver's network
    kUntrusted,        // its certificate
    kNeedsCredential,  // a receiver sends none
    kUnusable,         // it answers, but not with a discovery document or with keys
    kOtherName,        // the document's `issuer` differs, if only by a final slash
  };

  Flaw flaw = Flaw::kNone;
  std::string finding;  // the flaw, as a printable sentence
  Json document;        // null unless it was read
  Json keys;            // a JWK set; null unless there is no flaw
};

// A GET. The caller chooses the roots and any credential, and may lead `url` elsewhere.
using AskIssuer = std::function<Response(const std::string& url)>;

// Whether a service account's token is for its own cluster's API, as far as its claims tell.
bool has_its_clusters_audience(const Claims& claims);

std::string discovery_url(std::string_view issuer);

// A failure of `get` becomes the flaw. The keys are asked for only at an https URL.
IssuerView view_issuer(const std::string& issuer, const AskIssuer& get);

}  // namespace k8s_auth
