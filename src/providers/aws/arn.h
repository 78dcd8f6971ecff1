#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace k8s_auth::aws {

// arn:PARTITION:iam::ACCOUNT:role/PATH/NAME
struct RoleArn {
  std::string partition;
  std::string account;
  std::string name;  // without the path
};

std::optional<RoleArn> parse_role_arn(std::string_view text);

// Whether IAM could have issued it. Its path may hold any sign, so it can look like a placeholder.
bool is_possible_role_arn(std::string_view text);

}  // namespace k8s_auth::aws
