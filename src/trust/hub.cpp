#include "k8s_auth/trust/hub.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/api.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "trust/cel.h"
#include "trust/writing.h"

namespace k8s_auth::trust {
namespace {

Request below(Request root, std::string_view path) {
  root.url = std::string{trim_end(root.url, "/")}.append(path);
  // The keys have a media type of their own, and the server answers 406 to any other.
  std::erase_if(root.headers, [](const auto& header) { return header.first == "Accept"; });
  return root;
}

Request without_credential(Request request) {
  request.headers.clear();
  request.tls.client_certificate_pem.clear();
  request.tls.client_key_pem = {};
  return request;
}

// Their issuers are public, even when this machine cannot reach them.
bool is_clouds_issuer(const Url& url) {
  return url.host.starts_with("oidc.eks.") || url.host == "container.googleapis.com" ||
         contains(url.host, ".oic.prod-aks.");
}

bool is_published(const Issuer& issuer, const Transport& transport, const Deadline& deadline) {
  const Url url = parse_url(issuer.url).value_or(Url{});
  if (url.scheme != "https" || is_default_issuer(issuer.url)) {
    return false;
  }
  if (is_clouds_issuer(url)) {
    return true;
  }
  try {
    const Request request{.url = issuer.url,
                          .repeatable = true,
                          .retry = {.attempts = 1, .connect_limit = Seconds{5}}};
    const Response response = transport(below(request, kDiscoveryPath), deadline);
    return text_at(parse_object_or_null(response.body), "issuer") == issuer.url;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Issuer read_hub_issuer(const Request& hub, const Transport& transport, const Deadline& deadline) {
  const Json discovery =
      api_reply(transport(below(hub, kDiscoveryPath), deadline), "for its issuer");
  Issuer issuer{.url = text_at(discovery, "issuer"),
                .keys = to_json_text(
                    api_reply(transport(below(hub, kKeysPath), deadline), "for its public keys"))};
  // A receiver must fetch the keys there in any case, whereas our own address may be a tunnel.
  const std::string keys_url = text_at(discovery, "jwks_uri");
  issuer.hub_address = keys_url.ends_with(kKeysPath)
                           ? keys_url.substr(0, keys_url.size() - kKeysPath.size())
                           : hub.url;
  issuer.hub_ca_pem = certificates_in(hub.tls.roots_pem);
  const bool names_hub = trim_end(issuer.url, "/") == hub.url;
  if (!names_hub && is_published(issuer, transport, deadline)) {
    issuer.hub_address = hub.url;  // the keys' address is then a bucket's, or a cloud's inner one
    return issuer;
  }
  if (trim_end(issuer.url, "/") != issuer.hub_address) {
    issuer.discovery_url = issuer.hub_address + std::string{kDiscoveryPath};
  }
  issuer.ca_pem = issuer.hub_ca_pem;
  const auto is_open = [&](std::string_view path) {
    return transport(below(without_credential(hub), path), deadline).ok();
  };
  issuer.reach =
      is_open(kDiscoveryPath) && is_open(kKeysPath) ? Reach::kOpenHub : Reach::kClosedHub;
  return issuer;
}

bool is_default_issuer(std::string_view url) {
  return url == "https://kubernetes.default.svc" ||
         url.starts_with("https://kubernetes.default.svc.");
}

std::vector<Block> open_keys(const Issuer& issuer, std::string_view kubectl) {
  if (issuer.reach != Reach::kClosedHub) {
    return {};
  }
  return {{.caption = "on the hub, let anyone read its public keys (its API server must not have "
                      "--anonymous-auth=false)",
           .text = applied(fmt::format("{} create clusterrolebinding public-issuer-discovery "
                                       "--clusterrole=system:service-account-issuer-discovery "
                                       "--group=system:unauthenticated",
                                       kubectl),
                           kubectl),
           .is_command = true}};
}

std::vector<Block> allow_token_requests(const std::string& name_space, const std::string& account,
                                        std::string_view refusal) {
  constexpr std::string_view kBeforeUser = "forbidden: User ";
  const std::size_t at = refusal.find(kBeforeUser);
  std::string_view rest =
      at == std::string_view::npos ? "" : refusal.substr(at + kBeforeUser.size());
  const std::optional<std::string> user = take_text(rest);
  if (!user || *user == "system:anonymous") {
    return {};
  }
  Trust asking{.subjects = {*user}};
  add_argocd_partner(asking);
  const std::string role = "k8s-auth-token-" + digest_of(account + " " + asking.subjects.front());
  const std::string place = fmt::format("{} {}", role, option("namespace", name_space));
  std::string lines = fmt::format(
      "kubectl create role {0} --verb=create --resource=serviceaccounts/token {1}\n"
      "kubectl create rolebinding {0} --role={2}",
      place, option("resource-name", account), role);
  for (const std::string& subject : asking.subjects) {
    lines += " " + option("user", subject);
  }
  return {{.caption = "to grant that, on the cluster with the account",
           .text = applied(lines, "kubectl"),
           .is_command = true}};
}

std::vector<Block> add_issuer(const Issuer& issuer, std::string_view new_url) {
  constexpr std::string_view kFlags = "--service-account-issuer={}\n--service-account-issuer={}";
  return {{.caption = "first give each of the hub's API servers both issuers, in this order, so "
                      "that all accept both; leave --api-audiences as it is",
           .text = fmt::format(kFlags, issuer.url, new_url)},
          {.caption = "then swap the two, so that new tokens have the new issuer; before that, "
                      "add it wherever the old one is trusted outside the hub",
           .text = fmt::format(kFlags, new_url, issuer.url)}};
}

}  // namespace k8s_auth::trust
