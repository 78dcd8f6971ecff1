#pragma once

#include <span>
#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// The fields of a document that a Go program decodes. One value of the wrong type makes that
// program refuse the whole document.
namespace k8s_auth {

enum class FieldType { kString, kBoolean, kObject, kObjectList, kStringList, kStringMap, kAny };

struct Field {
  std::string_view parent;
  std::string_view name;
  FieldType type = FieldType::kString;
  bool is_minor = false;  // the login and its rights are the same without it
};

struct Schema {
  std::span<const Field> fields;
  std::string_view refusal;  // starts each message: "Argo CD will drop this Secret"

  [[nodiscard]] const Field* find(std::string_view parent, std::string_view name) const;

  // The field that `name` probably misspells, or null.
  [[nodiscard]] const Field* meant_by(std::string_view parent, std::string_view name) const;

  // False when it adds a fault. Null suits every type.
  bool check_type(const Field& field, const Json& value, Cluster& cluster) const;
};

// A broken file can put a secret where a name belongs.
std::string shown_name(std::string_view name);

}  // namespace k8s_auth
