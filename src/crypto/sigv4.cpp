#include "k8s_auth/crypto/sigv4.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::sigv4 {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";

// 20150830T123600Z
std::string timestamp(const Scope& scope) {
  return replace_all(replace_all(format_time(scope.time), "-", ""), ":", "");
}

std::string scope_text(const Scope& scope) {
  return fmt::format("{:.8}/{}/{}/aws4_request", timestamp(scope), scope.region, scope.service);
}

std::string host_header(const Url& url) {
  const bool is_default_port = url.port == (url.scheme == "https" ? "443" : "80");
  return is_default_port ? url.host : url.host_and_port();
}

// The path is escaped already, and is escaped once more.
std::string canonical_path(const Url& url) {
  return url.path.empty() ? "/" : replace_all(percent_encode(url.path), "%2F", "/");
}

std::string canonical_query(Fields query) {
  for (auto& [name, value] : query) {
    name = percent_encode(name);
    value = percent_encode(value);
  }
  std::ranges::sort(query);
  std::vector<std::string> pairs;
  for (const auto& [name, value] : query) {
    pairs.push_back(fmt::format("{}={}", name, value));
  }
  return join(pairs, "&");
}

Fields canonical_headers(Fields headers) {
  for (auto& [name, value] : headers) {
    name = to_lower(name);
    value = std::string{trim(value)};
    const auto both_spaces = [](char left, char right) { return left == ' ' && right == ' '; };
    value.erase(std::unique(value.begin(), value.end(), both_spaces), value.end());
  }
  std::ranges::sort(headers);
  return headers;
}

std::string header_names(const Fields& headers) {
  std::vector<std::string> names;
  for (const auto& header : canonical_headers(headers)) {
    names.push_back(header.first);
  }
  return join(names, ";");
}

std::string signature(const Message& message, std::string_view query, const Fields& headers,
                      const Keys& keys, const Scope& scope) {
  std::string header_lines;
  for (const auto& [name, value] : canonical_headers(headers)) {
    header_lines += fmt::format("{}:{}\n", name, value);
  }
  const std::string canonical_request =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", message.method, canonical_path(message.url), query,
                  header_lines, header_names(headers), to_hex(sha256(message.body)));

  const std::string scope_parts = scope_text(scope);
  std::string key = "AWS4" + keys.secret.reveal();
  for (const std::string_view part : split(scope_parts, '/')) {
    key = hmac_sha256(key, part);
  }
  return to_hex(hmac_sha256(key, fmt::format("{}\n{}\n{}\n{}", kAlgorithm, timestamp(scope),
                                             scope_parts, to_hex(sha256(canonical_request)))));
}

}  // namespace

Fields signed_headers(const Message& message, const Keys& keys, const Scope& scope) {
  Fields headers = message.headers;
  headers.emplace_back("host", host_header(message.url));
  headers.emplace_back("x-amz-date", timestamp(scope));
  if (!keys.session_token.empty()) {
    headers.emplace_back("x-amz-security-token", keys.session_token.reveal());
  }
  const std::string query = canonical_query(decode_form(message.url.query));
  headers.emplace_back("Authorization",
                       fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}",
                                   kAlgorithm, keys.id, scope_text(scope), header_names(headers),
                                   signature(message, query, headers, keys, scope)));
  return headers;
}

std::string presigned_url(const Message& message, const Keys& keys, const Scope& scope,
                          Seconds validity) {
  Fields headers = message.headers;
  headers.emplace_back("host", host_header(message.url));

  Fields fields = decode_form(message.url.query);
  fields.emplace_back("X-Amz-Algorithm", kAlgorithm);
  fields.emplace_back("X-Amz-Credential", fmt::format("{}/{}", keys.id, scope_text(scope)));
  fields.emplace_back("X-Amz-Date", timestamp(scope));
  fields.emplace_back("X-Amz-Expires", std::to_string(validity.count()));
  fields.emplace_back("X-Amz-SignedHeaders", header_names(headers));
  if (!keys.session_token.empty()) {
    fields.emplace_back("X-Amz-Security-Token", keys.session_token.reveal());
  }
  const std::string query = canonical_query(std::move(fields));
  return fmt::format("{}://{}{}?{}&X-Amz-Signature={}", message.url.scheme,
                     host_header(message.url), message.url.path.empty() ? "/" : message.url.path,
                     query, signature(message, query, headers, keys, scope));
}

}  // namespace k8s_auth::sigv4
