#include "providers/aws/settings.h"

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth::aws {

std::optional<RoleArn> parse_role_arn(std::string_view text) {
  const std::size_t first_slash = text.find('/');
  const auto parts = split(text.substr(0, first_slash), ':');
  if (first_slash == std::string_view::npos || text.ends_with('/') ||
      text.find_first_of(kWhitespace) != std::string_view::npos || parts.size() != 6 ||
      parts[0] != "arn" || parts[2] != "iam" || parts[4].empty() || parts[5] != "role") {
    return std::nullopt;
  }
  return RoleArn{.partition = std::string{parts[1]},
                 .account = std::string{parts[4]},
                 .name = std::string{text.substr(text.rfind('/') + 1)}};
}

bool is_possible_role_arn(std::string_view text) {
  const auto arn = parse_role_arn(text);
  return arn && is_made_of(arn->partition, "-") && std::ranges::all_of(arn->account, is_digit) &&
         is_made_of(arn->name, "_+=,.@-") &&
         std::ranges::all_of(text, [](char sign) { return sign > ' ' && sign <= '~'; });
}

std::string_view check_role_arn(std::string_view value) {
  return parse_role_arn(value) ? "" : "must look like arn:aws:iam::123456789012:role/NAME";
}

std::string_view check_session_name(std::string_view value) {
  const bool fits = value.size() >= 2 && value.size() <= 64 && is_made_of(value, "_+=,.@-");
  return fits ? "" : "must be 2 to 64 letters, digits or _+=,.@-";
}

std::string_view check_region(std::string_view value) {
  return is_made_of(value, "-") ? "" : "must be a region's name, such as eu-west-1";
}

std::string_view check_true_or_false(std::string_view value) {
  const bool fits = equals_ignoring_case(value, "true") || equals_ignoring_case(value, "false");
  return fits ? "" : "must be true or false";
}

std::string_view check_ip_version(std::string_view value) {
  const bool fits = equals_ignoring_case(value, "IPv4") || equals_ignoring_case(value, "IPv6");
  return fits ? "" : "must be IPv4 or IPv6";
}

std::string_view check_absolute_path(std::string_view value) {
  return value.starts_with('/') ? "" : "must start with a slash";  // any system: a URL's path
}

}  // namespace k8s_auth::aws
