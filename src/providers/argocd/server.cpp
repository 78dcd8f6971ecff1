#include "providers/argocd/server.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/home_cluster.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/argocd/settings.h"

namespace k8s_auth::argocd {
namespace {

constexpr int kPodPort = 8080;

bool is_ready(const Json& pod) {
  const Json& status = member(pod, "status");
  const Json& conditions = array_at(status, "conditions");
  return text_at(status, "phase") == "Running" &&
         std::any_of(conditions.begin(), conditions.end(), [](const Json& condition) {
           return text_at(condition, "type") == "Ready" && text_at(condition, "status") == "True";
         });
}

// As the argocd CLI chooses: the first ready pod whose `app.kubernetes.io/name` is `label`. When
// there is none, `fault` is thrown with a note that says why.
std::string find_ready_pod(const KubeClient& cluster, std::string_view name_space,
                           std::string_view label, Diagnostic fault, const Io& io) {
  const std::string selector = fmt::format("app.kubernetes.io/name={}", label);
  Request request = cluster.request("GET", fmt::format("/api/v1/namespaces/{}/pods?{}", name_space,
                                                       encode_form({{"labelSelector", selector}})));
  request.reply_limit = kManifestLimit;
  const Response response = io.send(request);
  const Json pods = parse_object_or_null(response.body);
  for (const Json& pod : array_at(pods, "items")) {
    if (is_ready(pod)) {
      return text_at(member(pod, "metadata"), "name");
    }
  }
  fault.notes.push_back(response.ok()
                            ? "no ready pod has the label " + selector
                            : fmt::format("pods with the label {} would work too, but listing "
                                          "them failed (HTTP {}): that needs `list` on `pods`",
                                          selector, response.status));
  fail(std::move(fault));
}

}  // namespace

Server::Server(SettingsReader& settings, CliDefaults& defaults)
    : plaintext_(defaults.is_on(kPlaintext)) {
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

void Server::read_address(const Value& address, SettingsReader& settings, CliDefaults& defaults) {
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

// A session does not depend on who reached the cluster, so only the way there counts.
std::string Server::address() const {
  return printable_url(home_ ? home_->cluster().server + base_ : base_);
}

CacheKey Server::cache_key(const FileAccess& files) const {
  const Cluster way = home_ ? home_->cluster() : Cluster{.insecure = insecure_};
  return {way.server + base_, way.server_name, printable_url(way.proxy_url),
          way.ca_pem + files.read_if_present(way.ca_file).value_or(""),
          way.insecure ? "unverified" : "verified"};
}

Request Server::request(std::string method, std::string_view path, std::string body,
                        const Io& io) const {
  std::string target = base_ + std::string{path};
  if (home_) {
    return home_->client(io).request(std::move(method), target, std::move(body));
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
  return send(request("POST", path, std::move(body), io), io);
}

Response Server::post_form(std::string_view path, const Fields& fields, const Io& io) const {
  Request post = request("POST", path, "", io);
  post.body = encode_form(fields);
  post.repeatable = true;
  post.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
  return send(post, io);
}

Response Server::get(std::string_view path, const Secret& token, const Io& io) const {
  Request get = request("GET", path, "", io);
  get.repeatable = true;
  // Through the proxy, Authorization is the cluster's: the API server checks it and removes it.
  if (home_) {
    get.headers.emplace_back("Cookie", "argocd.token=" + token.reveal());
  } else {
    get.headers.emplace_back("Authorization", "Bearer " + token.reveal());
  }
  return send(get, io);
}

Response Server::send(const Request& request, const Io& io) const {
  if (home_) {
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
    const std::string pod =
        find_ready_pod(home_.value().client(io), name_space_, service_, *fault, io);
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
