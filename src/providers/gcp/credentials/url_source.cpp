#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/gcp/federation.h"

namespace k8s_auth::gcp {
namespace {

// Where clouds keep their metadata servers, which no proxy can reach.
bool is_link_local(const std::string& url) {
  const auto parts = parse_url(url);
  return parts && parts->host.starts_with("169.254.") &&
         parts->host.find_first_not_of("0123456789.") == std::string::npos;
}

// Go's client sends its own value for these, whatever the file says.
bool is_set_by_go(std::string_view header) {
  const std::string name = to_lower(header);
  return name == "host" || name == "content-length" || name == "transfer-encoding";
}

// Makes `scrub` know whatever may authorise the request, should the server echo it.
void conceal_request(const Request& request) {
  for (const auto& [name, value] : request.headers) {
    const Secret credential{std::string{split(trim(value), ' ').back()}};
  }
  if (const auto parts = parse_url(request.url)) {
    for (const auto& [name, value] : decode_form(parts->query)) {
      // Masking the audience would blot out the reason for the commonest refusal.
      if (name != "audience" && name != "resource") {
        const Secret parameter{value};
      }
    }
  }
}

}  // namespace

Source url_source(const CredentialFields& source, const Federation& /*federation*/) {
  Request request{.url = source.foreign_url("url"), .headers = source.map("headers")};
  std::erase_if(request.headers, [](const auto& header) { return is_set_by_go(header.first); });
  request.repeatable = true;
  request.allow_plain_http = true;
  request.bypass_proxy = is_link_local(request.url);
  conceal_request(request);

  const std::string place = printable_url(request.url);
  const auto fetch = [request, place, format = SubjectFormat{source}](Io& io) {
    Response response = io.send(request);
    if (!response.ok()) {
      Diagnostic fault =
          describe_failure({"the subject token's server"}, response, read_error_reply(response));
      fault.notes.push_back("`credential_source.url` is " + place);
      fail(std::move(fault));
    }
    const std::string what = "the reply of " + place;
    const std::string token = format.extract(std::move(response.body), what, Exit::kProviderDown);
    // Neither a JWT nor SAML, which travels in base64, starts so.
    if (token.starts_with('<')) {
      fail({.code = Exit::kProviderDown,
            .message = what + " is a page of markup, not a token",
            .help = "a proxy may have answered in its place: check HTTP_PROXY and NO_PROXY"});
    }
    return Token{Secret{token}};
  };
  return {.name = place,
          .identity = {.endpoint = place},
          .facts = {{"subject token URL", place}},
          .known_by = KnownBy::kClaimsOfResult,
          .fetch = fetch};
}

}  // namespace k8s_auth::gcp
