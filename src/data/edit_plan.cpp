#include "data/yaml_outline.h"
#include "k8s_auth/data/yaml_editor.h"

#include <algorithm>

namespace k8s_auth {
namespace {

using Action = EditStep::Action;

// For each name, the node that gives it its value, or null when a `<<` does.
std::map<std::string_view, const YamlNode*> suppliers_in(const YamlNode& mapping) {
  std::map<std::string_view, const YamlNode*> suppliers;
  for (std::size_t at = 0; at < mapping.children.size(); at += 2) {
    suppliers[mapping.children[at].key] = &mapping.children[at + 1];
    for (const std::string& name : mapping.children[at + 1].merged_keys) {
      suppliers[name] = nullptr;
    }
  }
  return suppliers;
}

std::vector<EditStep> plan_mapping(const YamlNode& node, const Json& current, const Json& wanted,
                                   bool overrides_merged) {
  const MemberIndex before{current};
  const MemberIndex after{wanted};
  const auto suppliers = suppliers_in(node);
  const auto differs = [&](std::string_view name) {
    return !same_values(before.at(name), after.at(name));
  };
  std::vector<EditStep> steps;
  for (std::size_t at = 0; at < node.children.size(); at += 2) {
    const std::string& name = node.children[at].key;
    const YamlNode* supplier = suppliers.at(name);
    EditStep& step = steps.emplace_back(EditStep{Action::kKeep, &after.at(name), &before.at(name)});
    if (supplier == nullptr ? overrides_merged && differs(name)
                            : step.wanted->is_null() && !step.current->is_null()) {
      step.action = Action::kRemove;
    } else if (supplier == &node.children[at + 1] && differs(name)) {
      step.action = Action::kUpdate;
    }
  }
  // Only a key after the `<<` overrides it, and only a null can take a merged member away.
  for (const auto& [name, supplier] : suppliers) {
    if (supplier == nullptr && overrides_merged && differs(name)) {
      steps.push_back({.action = Action::kAdd, .wanted = &after.at(name), .name = name});
    }
  }
  for (const auto& [name, value] : wanted.get_ref<const Json::object_t&>()) {
    if (!suppliers.contains(name) && !value.is_null()) {
      steps.push_back({.action = Action::kAdd, .wanted = &value, .name = name});
    }
  }
  return steps;
}

bool comes_soon(const Json& item, const Json& items, std::size_t from) {
  constexpr std::size_t kLookAhead = 32;  // keeps a long list linear
  for (std::size_t at = from; at < std::min(items.size(), from + kLookAhead); ++at) {
    if (items[at] == item) {
      return true;
    }
  }
  return false;
}

// Items that both lists have stay where they are written, and so keep their comments.
std::vector<EditStep> plan_sequence(const Json& current, const Json& wanted) {
  std::vector<EditStep> steps;
  for (std::size_t from = 0, to = 0; from < current.size() || to < wanted.size();) {
    const bool has_both = from < current.size() && to < wanted.size();
    if (has_both && same_values(current[from], wanted[to])) {
      steps.push_back({Action::kKeep, &wanted[to++], &current[from++]});
    } else if (has_both ? comes_soon(current[from], wanted, to) : to < wanted.size()) {
      steps.push_back({Action::kAdd, &wanted[to++]});
    } else if (!has_both || comes_soon(wanted[to], current, from)) {
      steps.push_back({Action::kRemove, nullptr, &current[from++]});
    } else {
      steps.push_back({Action::kUpdate, &wanted[to++], &current[from++]});
    }
  }
  return steps;
}

}  // namespace

MemberIndex::MemberIndex(const Json& object) {
  for (auto field = object.begin(); object.is_object() && field != object.end(); ++field) {
    if (!field->is_null()) {
      members_.emplace(field.key(), &*field);
    }
  }
}

const Json& MemberIndex::at(std::string_view name) const {
  static const Json absent;
  const auto found = members_.find(name);
  return found == members_.end() ? absent : *found->second;
}

bool MemberIndex::is_same_as(const MemberIndex& other) const {
  return std::ranges::equal(members_, other.members_, [](const auto& left, const auto& right) {
    return left.first == right.first && same_values(*left.second, *right.second);
  });
}

bool same_values(const Json& one, const Json& other) {
  if (one.is_object() && other.is_object()) {
    return MemberIndex{one}.is_same_as(MemberIndex{other});
  }
  if (one.is_array() && other.is_array()) {
    return std::equal(one.begin(), one.end(), other.begin(), other.end(), same_values);
  }
  return one == other;
}

std::vector<EditStep> plan_edit(const YamlNode& node, const Json& current, const Json& wanted,
                                bool overrides_merged) {
  if (node.type == YamlNode::Type::kMapping && wanted.is_object()) {
    return plan_mapping(node, current, wanted, overrides_merged);
  }
  if (node.type == YamlNode::Type::kSequence && wanted.is_array()) {
    return plan_sequence(current, wanted);
  }
  return {};
}

}  // namespace k8s_auth
