#include "k8s_auth/argocd/server.h"

#include <fmt/core.h>

#include "k8s_auth/argocd/home_cluster.h"
#include "k8s_auth/argocd/settings.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"

namespace k8s_auth::argocd {

Server::Server(Settings& settings, CliDefaults& defaults) : plaintext_(defaults.is_on(kPlaintext)) {
  name_space_ = defaults.get(kProxyNamespace).text;
  if (is_proxied()) {
    service_ = defaults.get(kService).text;
    base_ = fmt::format("/api/v1/namespaces/{}/services/{}:{}:{}/proxy", name_space_,
                        plaintext_ ? "http" : "https", service_, plaintext_ ? 80 : 443);
  } else if (const Value address = defaults.get(kServer)) {
    read_address(address, settings, defaults);
  } else {
    settings.require(kServer);
  }

  const Value root = defaults.get(kRootPath);
  for (const std::string_view part : split(root.text, '/')) {
    if (part == "..") {
      settings.reject(kRootPath, root,
                      {.code = Exit::kInvalid, .message = "the root path must not contain `..`"});
    } else if (!part.empty()) {
      base_ += "/" + percent_encode(part);
    }
  }
}

void Server::read_address(const Value& address, Settings& settings, CliDefaults& defaults) {
  const std::string_view implied_scheme = plaintext_ ? "http://" : "https://";
  const auto url = parse_url(
      fmt::format("{}{}", contains(address.text, "://") ? "" : implied_scheme, address.text));
  if (!url || (url->scheme != "https" && url->scheme != "http") || !url->user_info.empty() ||
      !url->query.empty()) {
    settings.reject(kServer, address,
                    {.code = Exit::kInvalid,
                     .message = "the server must be HOST[:PORT], or an https URL with no user "
                                "name and no query"});
    return;
  }
  base_ = trim_end(url->text(), "/");
  insecure_ = defaults.is_on(kInsecure);
  if (url->scheme == "https") {
    if (insecure_) {
      settings.warn({.message = "Argo CD's certificate is not verified, so the credential can be "
                                "intercepted",
                     .origin = defaults.get(kInsecure).origin,
                     .help = "trust the certificate with --ca-file instead"});
    }
  } else if (plaintext_ || insecure_) {
    settings.warn({.message = "the credential goes to Argo CD unencrypted",
                   .origin = address.origin,
                   .help = "use an https address, or --port-forward-namespace"});
  } else {
    settings.reject(kServer, address,
                    {.code = Exit::kInvalid,
                     .message = "the server is an http URL, which would expose the credential",
                     .help = "use https, or accept that with --plaintext"});
  }
}

void Server::go_through(const Cluster& cluster, KubeClient client) {
  cluster_ = std::move(client);
  const Request sample = cluster_->request("GET", "/");
  cluster_key_ = {cluster.server_name, cluster.proxy_url, sample.tls.roots_pem};
  insecure_ = cluster.insecure;
}

std::string Server::url(std::string_view path) const { return request("GET", path, "").url; }

CacheKey Server::cache_key() const {
  CacheKey key = cluster_key_;
  key.insert(key.end(), {url(""), insecure_ ? "unverified" : "verified"});
  return key;
}

Request Server::request(std::string method, std::string_view path, std::string body) const {
  std::string target = base_ + std::string{path};
  if (cluster_) {
    return cluster_->request(std::move(method), target, std::move(body));
  }
  Request request{.method = std::move(method),
                  .url = std::move(target),
                  .body = std::move(body),
                  .allow_plain_http = plaintext_ || insecure_,
                  .tls = {.insecure = insecure_}};
  if (!request.body.empty()) {
    // With a charset after it, Argo CD answers 415.
    request.headers.emplace_back("Content-Type", "application/json");
  }
  return request;
}

Response Server::post_once(std::string_view path, std::string body, const Io& io) const {
  Request post = request("POST", path, std::move(body));
  post.retry.attempts = 1;
  return send(post, io);
}

Response Server::get(std::string_view path, const Secret& token, const Io& io) const {
  Request get = request("GET", path, "");
  // Through the proxy, Authorization is the cluster's: the API server checks it and removes it.
  if (cluster_) {
    get.headers.emplace_back("Cookie", "argocd.token=" + token.reveal());
  } else {
    get.headers.emplace_back("Authorization", "Bearer " + token.reveal());
  }
  return send(get, io);
}

Response Server::send(const Request& request, const Io& io) const {
  try {
    Response response = io.send(request);
    if (cluster_) {
      check_proxy_reply(response);
    }
    return response;
  } catch (Error& error) {
    if (error.code() == Exit::kTls && !cluster_) {
      error.first().notes.emplace_back(
          "Argo CD starts with a self-signed certificate: give it to --ca-file (it is tls.crt in "
          "the Secret argocd-secret), or set ARGOCD_INSECURE=true; a server that runs without TLS "
          "needs --plaintext");
    }
    throw;
  }
}

void Server::check_proxy_reply(const Response& response) const {
  const std::string service = fmt::format("the Service {}/{}", name_space_, service_);
  auto fault = cluster_failure(
      response, "reach " + service,
      fmt::format("`get` and `create` on `services/proxy` in the namespace {}", name_space_));
  if (!fault) {
    return;
  }
  if (response.status == 404) {
    fault->code = Exit::kUnknownIdentity;
    fault->message = service + " does not exist";
    fault->help = "name it with --server-name: the Helm chart calls it RELEASE-argocd-server";
  } else if (response.status >= 500) {
    fault->message = "the cluster could not reach " + service;
    fault->help = "wait for its pods to be ready; with `server.insecure` on, pass --plaintext";
  }
  fail(*fault);
}

}  // namespace k8s_auth::argocd
