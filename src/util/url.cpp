#include "k8s_auth/util/url.h"

#include <algorithm>

#include <curl/curl.h>
#include <memory>
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// Removes `separator` and what follows it from `text`, and returns what followed.
std::string_view cut_tail(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) {
    return {};
  }
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

// Empty when the URL has no such part.
std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owned{text, curl_free};
  return text == nullptr ? "" : text;
}

}  // namespace

std::string Url::host_and_port() const { return port.empty() ? host : host + ":" + port; }

std::string Url::effective_port() const {
  if (!port.empty()) {
    return port;
  }
  return scheme == "https" ? "443" : "80";
}

std::string Url::bare_host() const { return std::string{trim(host, "[]")}; }

std::string Url::text() const {
  return scheme + "://" + (user_info.empty() ? "" : user_info + "@") + host_and_port() + path +
         (query.empty() ? "" : "?" + query);
}

std::optional<Url> parse_url(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  const bool has_odd_byte = std::ranges::any_of(
      text, [](unsigned char byte) { return byte <= ' ' || byte == '\\' || byte == 0x7F; });
  if (scheme_end == std::string_view::npos || has_odd_byte) {
    return std::nullopt;
  }
  // Go ends the user info at the last @ and libcurl at the first, so libcurl is not shown it.
  const std::string_view rest = text.substr(scheme_end + 3);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t host_start = authority.rfind('@') + 1;
  const std::string shown = std::string{text.substr(0, scheme_end + 3)}.append(rest, host_start);

  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed{curl_url(), curl_url_cleanup};
  if (curl_url_set(parsed.get(), CURLUPART_URL, shown.c_str(),
                   CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS) != CURLUE_OK) {
    return std::nullopt;
  }
  // libcurl would add one.
  const bool has_path = rest.substr(authority.size()).starts_with('/');  // any system: a URL
  Url url{.scheme = to_lower(part_of(parsed.get(), CURLUPART_SCHEME)),
          .user_info = replace_all(authority.substr(0, std::max<std::size_t>(host_start, 1) - 1),
                                   "@", "%40"),
          .host = to_lower(part_of(parsed.get(), CURLUPART_HOST)),
          .port = part_of(parsed.get(), CURLUPART_PORT),
          .path = has_path ? part_of(parsed.get(), CURLUPART_PATH) : "",
          .query = part_of(parsed.get(), CURLUPART_QUERY),
          .fragment = part_of(parsed.get(), CURLUPART_FRAGMENT)};

  // libcurl also takes %61, 0x7f.1 and https:///x for hosts, where other parsers see other ones.
  const std::string written = to_lower(authority.substr(host_start));
  const bool is_plain = written.starts_with('[')
                            ? is_made_of(written, "[]:.")
                            : is_made_of(url.host, "-._") && split(written, ':')[0] == url.host;
  if (!is_plain || url.host.empty() || url.port == "0" || url.scheme.size() != scheme_end) {
    return std::nullopt;
  }
  // libcurl shortens an IPv6 address and a port, but sign-ins are filed under them as written.
  const std::size_t colon = written.ends_with(']') ? std::string::npos : written.rfind(':');
  url.host = written.substr(0, colon);
  url.port = colon == std::string::npos ? "" : written.substr(colon + 1);
  return url;
}

std::string with_query(std::string_view url, const Fields& fields) {
  cut_tail(url, '#');
  std::vector<std::string> parameters;
  for (const std::string_view parameter : split(cut_tail(url, '?'), '&')) {
    const bool replaced = std::any_of(fields.begin(), fields.end(), [&](const auto& field) {
      return parameter.substr(0, parameter.find('=')) == percent_encode(field.first);
    });
    if (!parameter.empty() && !replaced) {
      parameters.emplace_back(parameter);
    }
  }
  if (!fields.empty()) {
    parameters.push_back(encode_form(fields));
  }
  return std::string{url} + (parameters.empty() ? "" : "?") + join(parameters, "&");
}

std::string printable_url(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  const bool has_scheme =
      scheme_end != std::string_view::npos && is_made_of(text.substr(0, scheme_end), "+-.");
  const std::string scheme{has_scheme ? text.substr(0, scheme_end + 3) : ""};
  const auto url = parse_url(text);
  // In `user:12/ab@host` a password passes for a port and a path. An @ deep in a path, as in
  // Google's URLs, is no such case.
  if (url &&
      (url->port.empty() || split(url->path.substr(0, url->path.find('@')), '/').size() > 4)) {
    return scheme + url->host_and_port() + url->path;
  }
  text.remove_prefix(scheme.size());
  if (url) {
    cut_tail(text, '?');
  }
  text.remove_prefix(text.rfind('@') + 1);
  return scheme + std::string{text.substr(0, text.find_first_of("?#"))};
}

}  // namespace k8s_auth
