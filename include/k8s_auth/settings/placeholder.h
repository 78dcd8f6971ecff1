#pragma once

#include <optional>
#include <string_view>

#include "k8s_auth/diag/diagnostic.h"

namespace k8s_auth {

// `doctor` puts it for each expression of a controller's template, whose own quotes would break the
// JSON around it.
inline constexpr std::string_view kToCome = "{{ … }}";

// Text that some tool, or some person, should have replaced.
struct Placeholder {
  std::string_view description;  // "an unrendered Argo Workflows expression"
  std::string_view remedy;
  bool is_expression =
      false;  // a template's own syntax, and not a word that was left in its output
  Topic topic = Topic::kOther;
};

std::optional<Placeholder> find_placeholder(std::string_view text);

}  // namespace k8s_auth
