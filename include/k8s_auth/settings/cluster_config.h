#pragma once

#include <string_view>

#include "k8s_auth/base/json_fwd.h"
#include "k8s_auth/settings/cluster.h"

// The `config` of a cluster Secret, read as Argo CD reads it.
namespace k8s_auth {

// Reads past comments and trailing commas, and takes YAML, each with a diagnostic.
void read_config_text(std::string_view text, Cluster& cluster);

void read_config(const Json& config, Cluster& cluster);

// Whether `document` has one of the fields that give a `config` its credentials.
bool is_bare_config(const Json& document);

// Adds a diagnostic. One with a code says that the client would reject the entry, or misread it.
void add_diagnostic(Cluster& cluster, Severity severity, std::string message, std::string help);

// A `Setting::check` for the proxy in front of a cluster.
std::string_view check_proxy(std::string_view value);

// client-go's rules for `apiVersion` and `command`.
void check_stanza(const ExecStanza& stanza, std::string_view field, Cluster& cluster);

}  // namespace k8s_auth
