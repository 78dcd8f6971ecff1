#include "providers/aws/arn.h"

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

}  // namespace k8s_auth::aws
