#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "k8s_auth/data/yaml_outline.h"

// Which entries of a written mapping or sequence stay, change, go or are added.
namespace k8s_auth {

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

struct EditStep {
  enum class Action { kKeep, kUpdate, kRemove, kAdd };

  Action action = Action::kKeep;
  const Json* wanted = nullptr;   // to update or add
  const Json* current = nullptr;  // to update
  std::string_view name;          // to add to a mapping

  [[nodiscard]] bool survives() const {
    return action == Action::kKeep || action == Action::kUpdate;
  }
};

// One step for each entry of `node`, in order, with the additions among them. A member that `<<`
// supplies is left as it is, unless `overrides_merged`.
std::vector<EditStep> plan_edit(const YamlNode& node, const Json& current, const Json& wanted,
                                bool overrides_merged);

}  // namespace k8s_auth
