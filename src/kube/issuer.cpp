#include "k8s_auth/kube/issuer.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

using IssuerFlaw = IssuerView::Flaw;

// Null when `url` yields no object that has the member `needed`. Then `view` says why.
Json read_published(const std::string& url, std::string_view needed, const AskIssuer& get,
                    IssuerView& view) {
  const auto give_up = [&](IssuerFlaw flaw, std::string finding) {
    view.flaw = flaw;
    view.finding = std::move(finding);
    return Json{};
  };
  const std::string shown = quote_outside(printable_url(url));
  if (parse_url(url).value_or(Url{}).scheme != "https") {
    return give_up(IssuerFlaw::kUnusable, fmt::format("\"{}\" is not an https URL", shown));
  }
  Response response;
  try {
    response = get(url);
  } catch (const Error& error) {
    if (current_shortage()) {
      throw;
    }
    return give_up(error.code() == Exit::kTls ? IssuerFlaw::kUntrusted : IssuerFlaw::kUnreachable,
                   error.what());
  }
  const std::string answer = fmt::format("{} answers {}", shown, response.status);
  if (response.status == 401 || response.status == 403) {
    return give_up(IssuerFlaw::kNeedsCredential, answer);
  }
  // A receiver follows a redirect, and we do not.
  if (is_transient(response) || response.status / 100 == 3) {
    return give_up(IssuerFlaw::kUnreachable, answer);
  }
  if (!response.ok()) {
    return give_up(IssuerFlaw::kUnusable, answer);
  }
  Json object = parse_object_or_null(response.body);
  if (member(object, needed).empty()) {
    return give_up(IssuerFlaw::kUnusable, fmt::format("{} has no JSON with `{}`", shown, needed));
  }
  return object;
}

}  // namespace

// An API server's own audience is its issuer, unless its operator or its cloud names the Service.
bool has_its_clusters_audience(const Claims& claims) {
  return claims.subject.starts_with("system:serviceaccount:") &&
         (claims.audiences.empty() ||
          std::ranges::any_of(claims.audiences, [&](const std::string& audience) {
            return audience == claims.issuer ||
                   audience.starts_with("https://kubernetes.default.svc");
          }));
}

std::string discovery_url(std::string_view issuer) {
  return fmt::format("{}{}", trim_end(issuer, "/"), kDiscoveryPath);
}

IssuerView view_issuer(const std::string& issuer, const AskIssuer& get) {
  IssuerView view;
  view.document = read_published(discovery_url(issuer), "jwks_uri", get, view);
  if (view.document.is_null()) {
    return view;
  }
  if (const std::string own_name = text_at(view.document, "issuer"); own_name != issuer) {
    view.flaw = IssuerFlaw::kOtherName;
    view.finding = fmt::format(R"(the discovery document has the issuer "{}", and not "{}")",
                               quote_outside(own_name), quote_outside(issuer));
    return view;
  }
  view.keys = read_published(text_at(view.document, "jwks_uri"), "keys", get, view);
  return view;
}

}  // namespace k8s_auth
