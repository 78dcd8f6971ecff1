#pragma once

#include <string>
#include <string_view>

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

}  // namespace k8s_auth
