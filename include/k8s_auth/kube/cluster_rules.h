#pragma once

#include <span>
#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"

// What client-go demands of a cluster's entry, whether a Secret or a kubeconfig holds it. `field`
// is the name that the file gives the value.
namespace k8s_auth {

// A fault says that the client would reject the entry, or misread it.
void add_diagnostic(Cluster& cluster, Severity severity, std::string message, std::string help,
                    Topic topic = Topic::kOther);

// Adds a diagnostic, which does not quote the value, when a placeholder stands in its place.
bool reject_placeholder(std::string_view field, std::string_view value, Cluster& cluster,
                        Severity severity = Severity::kFault);

// A `Setting::check` for the proxy in front of a cluster.
std::string_view check_proxy(std::string_view value);

void check_server(Cluster& cluster);
void check_server_name(std::string_view field, Cluster& cluster);
void check_proxy_url(std::string_view field, Cluster& cluster);
void check_bearer_token(std::string_view field, Cluster& cluster);
void check_stanza(const ExecStanza& stanza, std::string_view field, Cluster& cluster);

// The fields of a document that a Go program decodes. One value of the wrong type makes that
// program refuse the whole document.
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
