#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/settings/settings.h"

// What Kubernetes accepts as a name, a label or a selector. Each `check_` is a `Setting::check`:
// it says what a value lacks, and is empty for a good one.
namespace k8s_auth {

std::string_view check_namespace(std::string_view value);
std::string_view check_resource_name(std::string_view value);
std::string_view check_label_key(std::string_view value);
std::string_view check_label_value(std::string_view value);
std::string_view check_data_key(std::string_view value);

// One term of a label selector, as in `env in (prod,staging),!legacy`.
struct LabelRequirement {
  enum class Test { kExists, kIsAbsent, kIn, kNotIn, kGreater, kLess };

  std::string key;
  Test test = Test::kExists;
  std::vector<std::string> values;

  [[nodiscard]] bool is_met_by(std::span<const Assignment> labels) const;
};

// A Secret must meet them all. Throws 22, with a message that continues `what`.
std::vector<LabelRequirement> parse_selector(std::string_view text, std::string_view what);

}  // namespace k8s_auth
