#include "k8s_auth/util/encoding.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <algorithm>
#include <memory>

#include <cstring>
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr const char* kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::span<const unsigned char> as_octets(std::string_view bytes) {
  return {reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()};
}

// Runs one of OpenSSL's two base64 functions, which start no provider.
std::optional<std::string> convert_block(decltype(EVP_EncodeBlock) convert, std::string_view from) {
  std::string to((from.size() + 2) / 3 * 4 + 1, '\0');
  const int length = convert(reinterpret_cast<unsigned char*>(to.data()), as_octets(from).data(),
                             static_cast<int>(from.size()));
  if (length < 0) {
    return std::nullopt;
  }
  to.resize(static_cast<std::size_t>(length));
  return to;
}

std::string without_line_breaks(std::string_view text) {
  return replace_all(replace_all(text, "\n", ""), "\r", "");
}

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

CurlText own(char* text) {
  if (text == nullptr) {
    throw std::bad_alloc{};
  }
  return {text, curl_free};
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(as_octets(bytes), ""));
}

std::string to_base64(std::string_view bytes) {
  return convert_block(EVP_EncodeBlock, bytes).value_or("");
}

std::string to_base64url(std::string_view bytes) {
  return replace_all(replace_all(trim_end(to_base64(bytes), "="), "+", "-"), "/", "_");
}

std::optional<std::string> from_base64(std::string_view text) {
  const std::string line = without_line_breaks(text);
  const std::size_t digits = std::strspn(line.c_str(), kBase64Digits);
  const std::size_t padding = line.size() - digits;
  // OpenSSL would pass over spaces and a misplaced `=`, both of which Go refuses.
  const bool is_plain = std::string_view{"=="}.starts_with(std::string_view{line}.substr(digits));
  auto bytes = is_plain ? convert_block(EVP_DecodeBlock, line) : std::nullopt;
  if (bytes) {
    bytes->resize(bytes->size() - padding);
  }
  return bytes;
}

std::optional<std::string> from_base64url(std::string_view text) {
  std::string line = without_line_breaks(text);
  if (!is_made_of(line, "-_=")) {
    return std::nullopt;
  }
  line.append(line.ends_with('=') ? 0 : (4 - line.size() % 4) % 4, '=');
  return from_base64(replace_all(replace_all(line, "-", "+"), "_", "/"));
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (std::size_t at = 0; at < text.size(); at += kMebibyte) {  // libcurl refuses a huge text
    const std::string_view part = text.substr(at, kMebibyte);
    encoded += own(curl_easy_escape(nullptr, part.data(), static_cast<int>(part.size()))).get();
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  int length = 0;
  const CurlText decoded = own(curl_easy_unescape(nullptr, std::string{text}.c_str(),
                                                  static_cast<int>(text.size()), &length));
  return {decoded.get(), static_cast<std::size_t>(length)};
}

std::string encode_form(const Fields& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    form.append(form.empty() ? "" : "&").append(percent_encode(name));
    form.append("=").append(percent_encode(value));
  }
  return form;
}

Fields decode_form(std::string_view text) {
  Fields fields;
  const std::string spaced = replace_all(text, "+", " ");
  for (const std::string_view pair : split(spaced, '&')) {
    if (!pair.empty()) {
      const std::string_view name = pair.substr(0, pair.find('='));
      const std::string_view value = pair.substr(std::min(pair.size(), name.size() + 1));
      fields.emplace_back(percent_decode(name), percent_decode(value));
    }
  }
  return fields;
}

}  // namespace k8s_auth
