#include "kube/config_fields.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster_config.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/field_types.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kTop = "config";

constexpr auto kConfigFields = std::to_array<Field>({
    {kTop, "username"},
    {kTop, "password"},
    {kTop, "bearerToken"},
    {kTop, "proxyUrl"},
    {kTop, "disableCompression", FieldType::kBoolean, true},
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
    {kExecField, "installHint", FieldType::kString, true},
    {kExecField, "provideClusterInfo", FieldType::kBoolean, true},
    {kExecField, "config", FieldType::kAny, true},
});
constexpr Schema kConfigSchema{kConfigFields, "Argo CD will drop this Secret"};

void report_stray_field(std::string_view parent, std::string_view name, Cluster& cluster) {
  const auto severity_of = [](const Field* field) {
    return field == nullptr || field->is_minor ? Severity::kWarning : Severity::kFault;
  };
  for (const Field& field : kConfigFields) {
    if (equals_ignoring_case(field.name, name)) {
      add_diagnostic(cluster, severity_of(&field),
                     fmt::format("Argo CD ignores {}, which is misplaced directly under {}",
                                 field.name, parent),
                     field.parent == kTop
                         ? fmt::format("move it to the top of config, beside {}", parent)
                         : fmt::format(R"(move it to {0}.{1}: {{"{0}": {{"{1}": …}}}})",
                                       field.parent, field.name));
      return;
    }
  }
  const Field* meant = kConfigSchema.meant_by(parent, name);
  add_diagnostic(cluster, severity_of(meant),
                 fmt::format("Argo CD ignores the unknown field {}.{}", parent, shown_name(name)),
                 meant != nullptr ? fmt::format("did you mean {}?", meant->name) : "remove it");
}

// Gives each field its proper spelling and drops the rest. Go matches names in any case, and the
// last of a repeated one wins.
void gather_fields(std::string_view parent, const Json& object, Json& known, Cluster& cluster) {
  for (const auto& entry : object.get_ref<const Json::object_t&>()) {
    const auto* field =
        std::find_if(kConfigFields.begin(), kConfigFields.end(), [&](const Field& one) {
          return one.parent == parent && equals_ignoring_case(one.name, entry.first);
        });
    if (field == kConfigFields.end()) {
      report_stray_field(parent, entry.first, cluster);
    } else if (!entry.second.is_null()) {
      kConfigSchema.check_type(*field, entry.second, cluster);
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
    add_diagnostic(cluster, Severity::kFault,
                   fmt::format("{}: config must be an object, and is of type {}",
                               kConfigSchema.refusal, config.type_name()),
                   "check that it was not encoded twice");
    cluster.unreadable = true;
  }
  return known;
}

}  // namespace k8s_auth
