#include "k8s_auth/settings/config_fields.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/settings/cluster_config.h"

namespace k8s_auth {
namespace {

enum class FieldType { kString, kBoolean, kObject, kStringList, kStringMap, kAny };

struct ConfigField {
  std::string_view parent;
  std::string_view name;
  FieldType type = FieldType::kString;
};

constexpr std::string_view kTop = "config";

constexpr std::array<ConfigField, 23> kConfigFields{{
    {kTop, "username"},
    {kTop, "password"},
    {kTop, "bearerToken"},
    {kTop, "proxyUrl"},
    {kTop, "disableCompression", FieldType::kBoolean},
    {kTop, kTlsField, FieldType::kObject},
    {kTop, kAwsField, FieldType::kObject},
    {kTop, kExecField, FieldType::kObject},
    {kTlsField, "insecure", FieldType::kBoolean},
    {kTlsField, "serverName"},
    {kTlsField, "caData"},
    {kTlsField, "certData"},
    {kTlsField, "keyData"},
    {kAwsField, "clusterName"},
    {kAwsField, "roleARN"},
    {kAwsField, "profile"},
    {kExecField, "command"},
    {kExecField, "args", FieldType::kStringList},
    {kExecField, "env", FieldType::kStringMap},
    {kExecField, "apiVersion"},
    {kExecField, "installHint"},
    {kExecField, "provideClusterInfo", FieldType::kBoolean},
    {kExecField, "config", FieldType::kAny},
}};

// A broken file can put a secret where a name belongs.
std::string shown_name(std::string_view name) {
  return name.size() <= 64 && is_made_of(name, "_-") ? std::string{name} : "(an odd name)";
}

void reject_type(Cluster& cluster, std::string_view path, std::string_view wanted,
                 const Json& value, std::string help) {
  add_diagnostic(cluster, Severity::kFault,
                 fmt::format("Argo CD will drop this Secret: {} must be {}, and is a JSON {}", path,
                             wanted, value.type_name()),
                 std::move(help));
}

void check_string(Cluster& cluster, std::string_view path, const Json& value) {
  if (!value.is_string() && !value.is_null()) {
    reject_type(cluster, path, "a string", value, "put it in double quotes, in Helm values too");
  }
}

void check_type(const ConfigField& field, const Json& value, Cluster& cluster) {
  const std::string path = fmt::format("{}.{}", field.parent, field.name);
  if (field.type == FieldType::kString) {
    check_string(cluster, path, value);
  } else if (field.type == FieldType::kBoolean && !value.is_boolean()) {
    reject_type(cluster, path, "true or false", value, "write it without quotes");
  } else if (field.type == FieldType::kObject && !value.is_object()) {
    reject_type(cluster, path, "an object", value, "write it as { … }");
  } else if (field.type == FieldType::kStringList && !value.is_array()) {
    reject_type(cluster, path, "a list of strings", value, R"(write it as ["azure"])");
  } else if (field.type == FieldType::kStringMap && !value.is_object()) {
    reject_type(
        cluster, path, "an object", value,
        R"(write it as {"NAME": "value"}; a list of name and value is a kubeconfig's form)");
  } else if (field.type == FieldType::kStringList || field.type == FieldType::kStringMap) {
    for (const auto& item : value.items()) {
      check_string(cluster, fmt::format("{}[{}]", path, shown_name(item.key())), item.value());
    }
  }
}

void report_stray_field(std::string_view parent, std::string_view name, Cluster& cluster) {
  std::vector<std::string_view> siblings;
  for (const ConfigField& field : kConfigFields) {
    if (equals_ignoring_case(field.name, name)) {
      add_diagnostic(cluster, Severity::kFault,
                     fmt::format("Argo CD ignores {}, which is misplaced directly under {}",
                                 field.name, parent),
                     field.parent == kTop
                         ? fmt::format("move it to the top of config, beside {}", parent)
                         : fmt::format(R"(move it to {0}.{1}: {{"{0}": {{"{1}": …}}}})",
                                       field.parent, field.name));
      return;
    }
    if (field.parent == parent) {
      siblings.push_back(field.name);
    }
  }
  const auto meant = likely_meant(name, siblings);
  add_diagnostic(cluster, meant ? Severity::kFault : Severity::kWarning,
                 fmt::format("Argo CD ignores the unknown field {}.{}", parent, shown_name(name)),
                 meant ? fmt::format("did you mean {}?", *meant) : "remove it");
}

// Gives each field its proper spelling and drops the rest. Go matches names in any case, and the
// last of a repeated one wins.
void gather_fields(std::string_view parent, const Json& object, Json& known, Cluster& cluster) {
  for (const auto& entry : object.get_ref<const Json::object_t&>()) {
    const auto* field =
        std::find_if(kConfigFields.begin(), kConfigFields.end(), [&](const ConfigField& one) {
          return one.parent == parent && equals_ignoring_case(one.name, entry.first);
        });
    if (field == kConfigFields.end()) {
      report_stray_field(parent, entry.first, cluster);
    } else if (!entry.second.is_null()) {
      check_type(*field, entry.second, cluster);
      Json& slot = known[std::string{field->name}];
      if (field->type != FieldType::kObject) {
        slot = entry.second;
      } else if (entry.second.is_object()) {
        slot = slot.is_null() ? Json::object() : std::move(slot);
        gather_fields(field->name, entry.second, slot, cluster);
      }
    }
  }
}

}  // namespace

bool is_bare_config(const Json& document) {
  if (!document.is_object() || !member(document, "kind").is_null()) {
    return false;
  }
  const auto& entries = document.get_ref<const Json::object_t&>();
  return std::any_of(entries.begin(), entries.end(), [](const auto& entry) {
    return equals_ignoring_case(entry.first, kExecField) ||
           equals_ignoring_case(entry.first, kAwsField) ||
           equals_ignoring_case(entry.first, kTlsField) ||
           equals_ignoring_case(entry.first, "bearerToken");
  });
}

Json known_config_fields(const Json& config, Cluster& cluster) {
  Json known = Json::object();
  if (config.is_object()) {
    gather_fields(kTop, config, known, cluster);
  } else if (!config.is_null()) {
    reject_type(cluster, kTop, "an object", config, "check that it was not encoded twice");
    cluster.unreadable = true;
  }
  return known;
}

}  // namespace k8s_auth
