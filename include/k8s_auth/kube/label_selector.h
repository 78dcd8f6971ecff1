#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/settings/settings.h"

// Kubernetes' label selectors, as in `env in (prod,staging),!legacy`.
namespace k8s_auth {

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
