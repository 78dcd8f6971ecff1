#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"

namespace k8s_auth {

// `text`, which is one YAML or JSON document, changed to hold the object `wanted`. Only the bytes
// of the values that differ are touched, and comments stay. The result has been read back: there is
// none if it would hold anything else. Throws 22 when `text` itself cannot be read.
std::optional<std::string> edit_yaml(std::string text, const Json& wanted, std::string_view what);

// An object's members that are not null. The library would search for each name from the start.
class MemberIndex {
 public:
  explicit MemberIndex(const Json& object);  // any other value has none

  [[nodiscard]] const Json& at(std::string_view name) const;  // null when absent
  [[nodiscard]] bool is_same_as(const MemberIndex& other) const;

 private:
  std::map<std::string_view, const Json*> members_;
};

// As Go's structures see it: the order of members does not count, and a null member is absent.
bool same_values(const Json& one, const Json& other);

}  // namespace k8s_auth
