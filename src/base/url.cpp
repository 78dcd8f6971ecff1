#include "k8s_auth/base/url.h"

#include <algorithm>

#include "k8s_auth/base/text.h"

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

bool is_url_host(std::string_view host) {
  if (host.starts_with('[')) {
    return host.size() > 2 && host.ends_with(']') &&
           is_made_of(host.substr(1, host.size() - 2), ":.");
  }
  return !host.empty() && is_made_of(host, "-._");
}

bool is_url_port(std::string_view port) {
  const auto number = parse_integer(port);
  return port.empty() || (number && *number > 0 && *number < 65536);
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
  const bool has_odd_byte = std::any_of(text.begin(), text.end(), [](char character) {
    return static_cast<unsigned char>(character) <= ' ' || character == '\\' || character == '\x7F';
  });
  if (scheme_end == std::string_view::npos || scheme_end == 0 || has_odd_byte) {
    return std::nullopt;
  }
  Url url{.scheme = to_lower(text.substr(0, scheme_end))};
  text.remove_prefix(scheme_end + 3);
  url.fragment = cut_tail(text, '#');
  url.query = cut_tail(text, '?');
  std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.user_info = replace_all(authority.substr(0, at), "@", "%40");
    authority.remove_prefix(at + 1);
  }
  if (const std::size_t at = authority.rfind(':');
      at != std::string_view::npos && !authority.ends_with(']')) {
    url.port = authority.substr(at + 1);
    authority = authority.substr(0, at);
  }
  url.host = to_lower(authority);
  if (!is_made_of(url.scheme, "+-.") || !is_url_host(url.host) || !is_url_port(url.port)) {
    return std::nullopt;
  }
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
