#include "k8s_auth/kube/names.h"

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestName = 253;

bool is_word(std::string_view text, std::string_view inner_characters) {
  return !text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         is_made_of(text, inner_characters);
}

bool is_dns_word(std::string_view text) { return is_word(text, "-") && to_lower(text) == text; }

bool is_dns_name(std::string_view text) {
  return text.size() <= kLongestName && std::ranges::all_of(split(text, '.'), is_dns_word);
}

bool is_label_word(std::string_view text) {
  return text.size() <= kLongestLabel && is_word(text, "-_.");
}

}  // namespace

std::string_view check_namespace(std::string_view value) {
  return value.size() <= kLongestLabel && is_dns_word(value)
             ? ""
             : "must be a namespace: lower-case letters, digits and -";
}

std::string_view check_resource_name(std::string_view value) {
  return is_dns_name(value) ? "" : "must be a Kubernetes name: lower-case letters, digits, - and .";
}

std::string_view check_label_key(std::string_view value) {
  const auto parts = split(value, '/');
  const bool fits = is_label_word(parts.back()) &&
                    (parts.size() == 1 || (parts.size() == 2 && is_dns_name(parts.front())));
  return fits ? "" : "must be at most 63 letters, digits, -, _ and ., after an optional DOMAIN/";
}

std::string_view check_label_value(std::string_view value) {
  return value.empty() || is_label_word(value)
             ? ""
             : "must be at most 63 letters, digits, -, _ and ., with a letter or digit at each end";
}

std::string_view check_data_key(std::string_view value) {
  const bool fits = !value.empty() && value.size() <= kLongestName && is_made_of(value, "-_.") &&
                    value != "." && !value.starts_with("..");
  return fits ? "" : "must be letters, digits, -, _ and .";
}

}  // namespace k8s_auth
