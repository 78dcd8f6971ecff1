#pragma once

#include <string>
#include <vector>

#include "k8s_auth/util/url.h"

namespace k8s_auth {

struct Request;

// The proxy and trust settings, which mean what they mean to Go programs.
struct Route {
  std::string https_proxy;
  std::string http_proxy;
  std::string no_proxy;
  std::string ca_file;    // adds to the roots
  std::string cert_file;  // SSL_CERT_FILE: replaces the system's bundle
  std::string cert_dirs;  // SSL_CERT_DIR: replaces the system's folders

  // Refuses the servers that Argo CD 3.4 refuses and 2.12 accepted. Otherwise they get a warning.
  bool refuses_outdated_tls = false;

  // The proxy's URL, which may hold a password. Empty for a direct connection.
  [[nodiscard]] std::string proxy_for(const Url& url) const;
  [[nodiscard]] std::string proxy_of(const Request& request) const;

  // The proxies and the roots, for a cache key.
  [[nodiscard]] std::vector<std::string> parts() const;
};

bool is_loopback(const Url& url);

}  // namespace k8s_auth
