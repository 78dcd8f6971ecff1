#include <fmt/core.h>

#include <array>
#include <map>
#include <tuple>

#include "k8s_auth/doctor/inputs/inputs.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Two files with one Secret's name are versions of it, as in Kustomize's overlays. And each Argo CD
// of a repository has a Secret for its own cluster.
bool may_meet(const Cluster& one, const Cluster& other) {
  return one.secret_name != other.secret_name &&
         (one.input == other.input || !(one.is_in_cluster() && other.is_in_cluster()));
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

std::string_view if_final(std::string_view value) { return contains(value, "{") ? "" : value; }

bool share_server(const Cluster& one, const Cluster& other) {
  return !if_final(one.server).empty() && one.server == other.server;
}

// A new name would leave two Secrets with one server, so `same_server` tells of those.
bool may_confuse_names(const Cluster& one, const Cluster& other) {
  return may_meet(one, other) && !share_server(one, other);
}

Diagnostic same_name(const Cluster& cluster, const Cluster& /*rival*/) {
  return {.message = fmt::format("two Secrets have the name \"{}\", so Argo CD refuses an "
                                 "application that names it",
                                 cluster.name),
          .help = "give each a name of its own"};
}

Diagnostic same_server(const Cluster& cluster, const Cluster& rival) {
  const bool has_one_name =
      cluster.has_own_name && rival.has_own_name && cluster.name == rival.name;
  const bool are_alike = reach_alike(cluster, rival);
  Diagnostic finding{
      .severity = are_alike && !has_one_name ? Severity::kWarning : Severity::kFault,
      .message = has_one_name
                     ? "two Secrets have this server and this name, so Argo CD refuses an "
                       "application that names it"
                     : "two Secrets have this server, and Argo CD uses either one for both",
      .help = "keep one of the two, with the namespaces and labels of both"};
  if (!has_one_name) {
    finding.notes.emplace_back(
        "an application that names the one that goes must then name the other");
  }
  if (!are_alike) {
    finding.notes.emplace_back(
        "only if the cluster must be reached in two ways: give each Secret its own name, and add a "
        "query such as ?team=a to one's server, also in its applications and projects");
  }
  return finding;
}

Diagnostic same_secret(const Cluster& cluster, const Cluster& rival) {
  return {.message = fmt::format("two Secrets have the metadata.name {}, so Kubernetes keeps only "
                                 "the one that is applied last",
                                 cluster.secret_name),
          .help = share_server(cluster, rival) ? "keep one of the two: both are for one server"
                                               : "give each a metadata.name of its own"};
}

// Something that two Secrets must not share.
struct Rivalry {
  std::string_view (*value_of)(const Cluster&);  // empty when it has none, or it is yet to come
  bool (*are_rivals)(const Cluster&, const Cluster&);
  Diagnostic (*describe)(const Cluster&, const Cluster&);
  bool counts_across_folders;  // as a warning, since those may be for different Argo CDs
};

constexpr auto kRivalries = std::to_array<Rivalry>({
    {[](const Cluster& it) { return if_final(it.secret_name); },
     [](const Cluster& one, const Cluster& other) { return &one != &other; }, same_secret, false},
    {[](const Cluster& it) { return it.has_own_name ? it.name : std::string_view{}; },
     may_confuse_names, same_name, true},
    {[](const Cluster& it) { return if_final(it.server); }, may_meet, same_server, true},
});

constexpr std::string_view kEverywhere = "everywhere";
constexpr std::string_view kAnyNamespace = "*";

// Nearest first.
std::array<std::string, 3> scopes_of(const Cluster& cluster) {
  return {"file " + cluster.input,
          "folder " + parent_folder(plain_path(absolute_path(cluster.input))),
          std::string{kEverywhere}};
}

// Finds a Secret's rival without trying every pair.
class RivalIndex {
 public:
  RivalIndex(const Rivalry& rivalry, std::span<const Cluster> clusters) : rivalry_(rivalry) {
    // Whoever is left out of a full group still finds those in it, so no clash goes unreported.
    constexpr std::size_t kMostInGroup = 8;
    for (const Cluster& cluster : clusters) {
      for (const std::string& scope : scopes_of(cluster)) {
        for (const auto space : {std::string_view{cluster.secret_namespace}, kAnyNamespace}) {
          auto& group = groups_[{rivalry.value_of(cluster), scope, space}];
          if (group.size() < kMostInGroup) {
            group.push_back(&cluster);
          }
        }
      }
    }
  }

  // A Secret that names no namespace may be applied to any.
  [[nodiscard]] const Cluster* rival_of(const Cluster& cluster, const std::string& scope) const {
    const std::string_view own = cluster.secret_namespace;
    for (const auto space : {own.empty() ? kAnyNamespace : own, std::string_view{}}) {
      const auto group = groups_.find({rivalry_.value_of(cluster), scope, space});
      for (const Cluster* other : group == groups_.end() ? Group{} : group->second) {
        if (rivalry_.are_rivals(cluster, *other)) {
          return other;
        }
      }
    }
    return nullptr;
  }

 private:
  using Group = std::vector<const Cluster*>;

  const Rivalry& rivalry_;
  std::map<std::tuple<std::string_view, std::string, std::string_view>, Group> groups_;
};

void note_nearest_rival(const Rivalry& rivalry, const RivalIndex& index, Cluster& cluster) {
  for (const std::string& scope : scopes_of(cluster)) {
    const Cluster* rival = index.rival_of(cluster, scope);
    if (rival == nullptr || (scope == kEverywhere && !rivalry.counts_across_folders)) {
      continue;
    }
    Diagnostic finding = rivalry.describe(cluster, *rival);
    finding.code = Exit::kInvalid;
    finding.origin = cluster.place;
    finding.notes.insert(finding.notes.begin(), "the other is " + rival->place);
    if (scope == kEverywhere) {
      finding.severity = Severity::kWarning;
      finding.notes.emplace_back(
          "if they are for different Argo CDs, lint each one's folder alone");
    }
    cluster.diagnostics.push_back(std::move(finding));
    return;
  }
}

}  // namespace

void check_rivals(std::span<Cluster> clusters) {
  for (const Rivalry& rivalry : kRivalries) {
    const RivalIndex index{rivalry, clusters};
    for (Cluster& cluster : clusters) {
      if (!rivalry.value_of(cluster).empty()) {
        note_nearest_rival(rivalry, index, cluster);
      }
    }
  }
}

}  // namespace k8s_auth::doctor
