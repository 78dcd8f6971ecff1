#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace k8s_auth {

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);

// The URL-safe alphabet, with no padding.
std::string to_base64url(std::string_view bytes);

// The standard alphabet with its padding. As in Go, line breaks are skipped.
std::optional<std::string> from_base64(std::string_view text);

// Padding is optional.
std::optional<std::string> from_base64url(std::string_view text);

// Keeps only letters, digits and `-_.~`, as SigV4 demands and every server accepts.
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

using Fields = std::vector<std::pair<std::string, std::string>>;

// A query string or a form body.
std::string encode_form(const Fields& fields);
Fields decode_form(std::string_view text);

}  // namespace k8s_auth
