#pragma once

#include <optional>
#include <string_view>

namespace k8s_auth {

// Text that some tool, or some person, should have replaced.
struct Placeholder {
  std::string_view description;  // "an unrendered Argo Workflows expression"
  std::string_view remedy;
};

std::optional<Placeholder> find_placeholder(std::string_view text);

}  // namespace k8s_auth
