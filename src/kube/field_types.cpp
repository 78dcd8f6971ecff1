#include "k8s_auth/kube/field_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

struct TypeRule {
  Json::value_t type;
  std::string_view description;
  std::string_view help;
  std::optional<FieldType> items = std::nullopt;
};

// In the order of FieldType.
constexpr auto kTypeRules = std::to_array<TypeRule>({
    {Json::value_t::string, "a string", "put it in double quotes, in Helm values too"},
    {Json::value_t::boolean, "true or false", "write it without quotes"},
    {Json::value_t::object, "an object", "write it as { … }"},
    {Json::value_t::array, "a list", "start each item with a dash", FieldType::kObject},
    {Json::value_t::array, "a list of strings", R"(write it as ["one", "two"])",
     FieldType::kString},
    {Json::value_t::object, "an object", R"(write it as {"NAME": "value"}, and not as a list)",
     FieldType::kString},
});

bool check_value(std::string_view refusal, std::string_view path, FieldType type, const Json& value,
                 Cluster& cluster) {
  if (type == FieldType::kAny || value.is_null()) {
    return true;
  }
  const TypeRule& rule = kTypeRules.at(static_cast<std::size_t>(type));
  if (value.type() != rule.type) {
    add_diagnostic(cluster, Severity::kFault,
                   fmt::format("{}: {} must be {}, and is of type {}", refusal, path,
                               rule.description, value.type_name()),
                   std::string{rule.help});
    return false;
  }
  bool fits = true;
  if (rule.items) {
    for (const auto& item : value.items()) {
      const std::string item_path = fmt::format("{}[{}]", path, shown_name(item.key()));
      fits = check_value(refusal, item_path, *rule.items, item.value(), cluster) && fits;
    }
  }
  return fits;
}

}  // namespace

const Field* Schema::find(std::string_view parent, std::string_view name) const {
  const auto found = std::ranges::find_if(
      fields, [&](const Field& field) { return field.parent == parent && field.name == name; });
  return found == fields.end() ? nullptr : &*found;
}

const Field* Schema::meant_by(std::string_view parent, std::string_view name) const {
  std::vector<std::string_view> siblings;
  for (const Field& field : fields) {
    if (field.parent == parent) {
      siblings.push_back(field.name);
    }
  }
  return find(parent, likely_meant(name, siblings).value_or(""));
}

bool Schema::check_type(const Field& field, const Json& value, Cluster& cluster) const {
  const std::string path =
      fmt::format("{}{}{}", field.parent, field.parent.empty() ? "" : ".", field.name);
  return check_value(refusal, path, field.type, value, cluster);
}

std::string shown_name(std::string_view name) {
  return name.size() <= 64 && is_made_of(name, "_-./") ? std::string{name} : "(an odd name)";
}

}  // namespace k8s_auth
