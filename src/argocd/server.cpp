#include "k8s_auth/argocd/server.h"

#include <fmt/core.h>

#include "k8s_auth/argocd/home_cluster.h"
#include "k8s_auth/argocd/settings.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"

namespace k8s_auth::argocd {
namespace {

constexpr int kPodPort = 8080;

}  // namespace

Server::Server(Settings& settings, CliDefaults& defaults) : plaintext_(defaults.is_on(kPlaintext)) {
  name_space_ = defaults.get(kProxyNamespace).text;
  if (is_proxied()) {
    service_ = defaults.get(kService).text;
    base_ = service_path();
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
  if (cluster_) {
    return send_through_cluster(request, io);
  }
  try {
    return io.send(request);
  } catch (Error& error) {
    if (error.code() == Exit::kTls) {
      error.first().notes.emplace_back(
          "Argo CD starts with a self-signed certificate: give it to --ca-file (it is tls.crt in "
          "the Secret argocd-secret), or set ARGOCD_INSECURE=true; a server that runs without TLS "
          "needs --plaintext");
    }
    throw;
  }
}

// The name is a Service's, or else the label by which the argocd CLI finds a pod.
Response Server::send_through_cluster(Request request, const Io& io) const {
  Response response = io.send(request);
  auto fault = proxy_failure(response, "Service", service_);
  // The cluster answered by itself, so a password has not reached Argo CD yet.
  if (fault && (response.status == 403 || response.status == 404)) {
    const std::string pod = find_ready_pod(*cluster_, name_space_, service_, *fault, io);
    request.url = replace_all(request.url, service_path(), proxy_path("pods", pod, kPodPort));
    response = io.send(request);
    fault = proxy_failure(response, "Pod", pod);
  }
  if (fault) {
    fail(*fault);
  }
  return response;
}

std::string Server::proxy_path(std::string_view kind, std::string_view name, int port) const {
  return fmt::format("/api/v1/namespaces/{}/{}/{}:{}:{}/proxy", name_space_, kind,
                     plaintext_ ? "http" : "https", percent_encode(name), port);
}

std::string Server::service_path() const {
  return proxy_path("services", service_, plaintext_ ? 80 : 443);
}

std::optional<Diagnostic> Server::proxy_failure(const Response& response, std::string_view kind,
                                                std::string_view name) const {
  const std::string target = fmt::format("the {} {}/{}", kind, name_space_, name);
  auto fault = cluster_failure(response, "reach " + target,
                               fmt::format("`get` and `create` on `{}s/proxy` in the namespace {}",
                                           to_lower(kind), name_space_));
  if (fault && response.status == 404) {
    fault->code = Exit::kUnknownIdentity;
    fault->message = target + " does not exist";
    fault->help =
        "check the namespace, and give --server-name the Service's name or its pods' label";
  } else if (fault && response.status >= 500) {
    fault->message = "the cluster could not reach " + target;
    fault->help = "wait for Argo CD to be ready; with `server.insecure` on, pass --plaintext";
  }
  return fault;
}

}  // namespace k8s_auth::argocd
