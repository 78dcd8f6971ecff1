#include "k8s_auth/doctor/rivals.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth::doctor {
namespace {

// Two files with one Secret's name are versions of it, as in Kustomize's overlays. And each Argo CD
// of a repository has a Secret for its own cluster.
bool may_meet(const Cluster& one, const Cluster& other) {
  const bool share_namespace = one.secret_namespace == other.secret_namespace ||
                               one.secret_namespace.empty() || other.secret_namespace.empty();
  return share_namespace && one.secret_name != other.secret_name &&
         (one.input == other.input || !(one.is_in_cluster() && other.is_in_cluster()));
}

bool share_folder(const Cluster& one, const Cluster& other) {
  return parent_folder(one.input) == parent_folder(other.input);
}

bool reach_alike(const Cluster& one, const Cluster& other) {
  const auto way_in = [](const Cluster& it) {
    std::map<std::string, std::string> variables;
    const ExecStanza stanza = it.exec.value_or(ExecStanza{});
    for (const Assignment& variable : stanza.environment) {
      variables[variable.name] = variable.value;
    }
    return std::tuple{stanza.command, stanza.arguments,          variables,
                      it.ca_pem,      it.client_certificate_pem, it.bearer_token.reveal(),
                      it.namespaces,  it.cluster_resources,      it.proxy_url};
  };
  return way_in(one) == way_in(other);
}

Diagnostic same_name(const Cluster& cluster, const Cluster& /*rival*/) {
  return {.message = fmt::format("two Secrets have the name \"{}\", so Argo CD refuses an "
                                 "application that names it",
                                 cluster.name),
          .help = "give each a name of its own"};
}

Diagnostic same_server(const Cluster& cluster, const Cluster& rival) {
  return {.severity = reach_alike(cluster, rival) ? Severity::kWarning : Severity::kFault,
          .message = "two Secrets have this server, and Argo CD uses either one for both",
          .help =
              "keep one; to reach a cluster in two ways, tell the servers apart with a query, "
              "as in https://HOST?team=a"};
}

// Secrets in different folders may be meant for different Argo CDs, so that is only a warning.
void check_group(std::span<Cluster* const> group,
                 Diagnostic (*describe)(const Cluster&, const Cluster&)) {
  for (Cluster* cluster : group) {
    const auto meets = [&](const Cluster* other) { return may_meet(*cluster, *other); };
    const auto near = std::ranges::find_if(group, [&](const Cluster* other) {
      return meets(other) && share_folder(*cluster, *other);
    });
    const auto rival = near != group.end() ? near : std::ranges::find_if(group, meets);
    if (rival == group.end()) {
      continue;
    }
    Diagnostic finding = describe(*cluster, **rival);
    finding.code = Exit::kInvalid;
    finding.origin = cluster->place;
    finding.notes.push_back("the other is " + (*rival)->place);
    if (near == group.end()) {
      finding.severity = Severity::kWarning;
      finding.notes.emplace_back(
          "if they are for different Argo CDs, lint each one's folder alone");
    }
    cluster->diagnostics.push_back(std::move(finding));
  }
}

}  // namespace

void check_rivals(std::span<Cluster> clusters) {
  std::map<std::string_view, std::vector<Cluster*>> by_name;
  std::map<std::string_view, std::vector<Cluster*>> by_server;
  for (Cluster& cluster : clusters) {
    if (cluster.has_own_name) {
      by_name[cluster.name].push_back(&cluster);
    }
    if (!cluster.server.empty() && !contains(cluster.server, "{")) {
      by_server[cluster.server].push_back(&cluster);
    }
  }
  for (const auto& [name, group] : by_name) {
    check_group(group, same_name);
  }
  for (const auto& [server, group] : by_server) {
    check_group(group, same_server);
  }
}

}  // namespace k8s_auth::doctor
