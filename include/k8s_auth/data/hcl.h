#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json_fwd.h"

// Writes Terraform's language, laid out as `terraform fmt` would.
namespace k8s_auth::generate {

struct HclItem {
  std::string name;
  std::string text;  // an expression, or a block's braces
  bool is_block = false;
};
using HclBody = std::vector<HclItem>;

// A literal: nothing in a string is interpolated.
std::string hcl_value(const Json& value);

HclBody hcl_attributes(const Json& object);
std::string hcl_braces(const HclBody& body);

// A Kubernetes name as a resource's name.
std::string hcl_label(std::string_view name);

}  // namespace k8s_auth::generate
