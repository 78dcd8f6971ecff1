#include "k8s_auth/settings/cluster_secret.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/base/encoding.h"
#include "k8s_auth/base/files.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/settings/cluster_config.h"
#include "k8s_auth/settings/placeholder.h"

namespace k8s_auth {
namespace {

constexpr std::array<std::string_view, 7> kSecretKeys{
    "name", "server", "config", "namespaces", "clusterResources", "project", "shard"};

bool has_key(const Json& secret, std::string_view key) {
  return !member(member(secret, "stringData"), key).is_null() ||
         !member(member(secret, "data"), key).is_null();
}

// As the API server would store it: `stringData` beats `data`.
std::string secret_value(const Json& secret, std::string_view key, Cluster& cluster) {
  const Json& plain = member(member(secret, "stringData"), key);
  if (plain.is_string()) {
    return plain.get<std::string>();
  }
  if (!plain.is_null()) {
    add_diagnostic(
        cluster, Severity::kFault,
        fmt::format("Kubernetes will refuse this Secret: stringData.{} is not a string", key),
        key == "config" ? "write it as `config: |` with the JSON below" : "put it in quotes");
    return to_json_text(plain);
  }
  const Json& encoded = member(member(secret, "data"), key);
  const std::string text = text_at(member(secret, "data"), key);
  const auto decoded = from_base64(text);
  if (decoded && (encoded.is_string() || encoded.is_null())) {
    if (decoded->starts_with("\xFF\xFE")) {
      add_diagnostic(cluster, Severity::kFault,
                     fmt::format("Argo CD cannot read data.{}: it is UTF-16", key),
                     "encode the UTF-8 bytes");
      return decode_text(*decoded);
    }
    return *decoded;
  }
  const auto placeholder = trim(text).starts_with("{\"") ? std::nullopt : find_placeholder(text);
  add_diagnostic(
      cluster, Severity::kFault,
      fmt::format("Kubernetes will refuse this Secret: data.{} is {}", key,
                  placeholder ? placeholder->description : "not base64"),
      std::string{placeholder ? placeholder->remedy : "plain text belongs under stringData"});
  cluster.unreadable = cluster.unreadable || key == "config";
  return "";
}

std::string trimmed_value(const Json& secret, std::string_view key, Cluster& cluster) {
  const std::string value = secret_value(secret, key, cluster);
  if (trim(value) != value) {
    add_diagnostic(
        cluster, key == "server" ? Severity::kFault : Severity::kWarning,
        fmt::format("{} has a space or a line break at one end, which Argo CD keeps", key),
        "remove it; encode with printf %s, as echo adds a newline");
  }
  return std::string{trim(value)};
}

void check_server(Cluster& cluster) {
  const std::string shown = printable_url(cluster.server);
  if (cluster.server.empty()) {
    add_diagnostic(cluster, Severity::kFault, "the Secret has no server",
                   "add the key server, with the URL of the cluster's API");
  } else if (const auto placeholder = find_placeholder(shown)) {
    add_diagnostic(cluster, Severity::kFault,
                   fmt::format("server is \"{}\", {}", shown, placeholder->description),
                   std::string{placeholder->remedy});
  } else if (!parse_url(cluster.server)) {
    add_diagnostic(cluster, Severity::kFault, fmt::format("server \"{}\" is not a URL", shown),
                   "write it as https://HOST:PORT");
  }
}

void check_keys(const Json& secret, Cluster& cluster) {
  for (const std::string_view section : {"data", "stringData"}) {
    for (const auto& item : member(secret, section).items()) {
      const auto meant = likely_meant(item.key(), kSecretKeys);
      if (meant && *meant != item.key() && !has_key(secret, *meant)) {
        add_diagnostic(cluster, Severity::kFault,
                       fmt::format("Argo CD ignores the key {}", item.key()),
                       fmt::format("did you mean {}?", *meant));
      }
    }
  }
}

void read_scope(const Json& secret, Cluster& cluster) {
  const std::string namespaces = secret_value(secret, "namespaces", cluster);
  for (const std::string_view name : split(namespaces, ',')) {
    if (!trim(name).empty()) {
      cluster.namespaces.emplace_back(trim(name));
    }
  }
  const std::string resources = secret_value(secret, "clusterResources", cluster);
  cluster.cluster_resources = resources == "true";
  if (!resources.empty() && resources != "true" && resources != "false") {
    add_diagnostic(cluster, Severity::kWarning, "Argo CD takes this clusterResources for false",
                   "only the exact text true turns it on");
  }
  if (const std::string shard = secret_value(secret, "shard", cluster);
      !shard.empty() && !parse_integer(shard)) {
    add_diagnostic(cluster, Severity::kWarning,
                   "Argo CD ignores shard, which is not a whole number", "correct it or remove it");
  }
}

Cluster read_secret(const Json& secret, const std::string& where, bool labelled) {
  Cluster cluster{.secret_name = text_at(member(secret, "metadata"), "name")};
  cluster.place = fmt::format("Secret {}{}({})", cluster.secret_name,
                              cluster.secret_name.empty() ? "" : " ", where);
  if (!labelled) {
    add_diagnostic(cluster, Severity::kFault,
                   fmt::format("Argo CD will not see this Secret: it lacks the label {}: cluster",
                               kSecretTypeLabel),
                   "add it under metadata.labels");
  }
  if (const std::string kind = text_at(secret, "kind"); !kind.empty() && kind != "Secret") {
    add_diagnostic(cluster, Severity::kFault,
                   "Kubernetes will refuse this Secret: its kind is spelt " + kind,
                   "write kind: Secret");
  }
  check_keys(secret, cluster);
  cluster.name = trimmed_value(secret, "name", cluster);
  cluster.server = trim_end(trimmed_value(secret, "server", cluster), "/");
  if (cluster.name.empty()) {
    cluster.name = cluster.secret_name;
  }
  check_server(cluster);
  read_scope(secret, cluster);
  read_config_text(secret_value(secret, "config", cluster), cluster);
  return cluster;
}

Cluster bare_cluster(const std::string& where) { return {.place = "the config in " + where}; }

std::string cluster_names(const std::vector<Cluster>& clusters) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> names;
  for (const Cluster& cluster : std::span{clusters}.first(std::min(clusters.size(), kMostNamed))) {
    names.push_back(cluster.name.empty() ? cluster.place : cluster.name);
  }
  return join(names, ", ") + (clusters.size() > kMostNamed ? ", …" : "");
}

}  // namespace

void collect_cluster_secrets(const Json& document, const std::string& where,
                             std::vector<Cluster>& clusters) {
  const std::string kind = text_at(document, "kind");
  if (document.is_array() || member(document, "items").is_array()) {
    for (const Json& item : document.is_array() ? document : member(document, "items")) {
      collect_cluster_secrets(item, where, clusters);
    }
  } else if (is_bare_config(document)) {
    read_config(document, clusters.emplace_back(bare_cluster(where)));
  } else if (equals_ignoring_case(kind, "Secret") ||
             kind.empty()) {  // the items of the API's own lists have no kind
    const std::string label =
        text_at(member(member(document, "metadata"), "labels"), kSecretTypeLabel);
    const bool looks_like_one =
        has_key(document, "config") &&
        (has_key(document, "server") ||
         contains(text_at(member(document, "stringData"), "config"), "execProviderConfig"));
    if (label == "cluster" || looks_like_one) {
      clusters.push_back(read_secret(document, where, label == "cluster"));
    }
  }
}

void parse_cluster_secrets(std::string_view text, const std::string& file,
                           std::vector<Cluster>& clusters) {
  // A config by itself is JSON to Argo CD, whatever a YAML reader would let pass.
  if (trim(text).starts_with('{') && text.size() <= kSizeLimit && !contains(text, "\"kind\"") &&
      !contains(text, "kind:")) {
    Cluster cluster = bare_cluster(file);
    read_config_text(text, cluster);
    if (cluster.exec) {
      clusters.push_back(std::move(cluster));
      return;
    }
  }
  read_documents(text, file, [&](const Json& document, int line) {
    collect_cluster_secrets(document, line > 1 ? fmt::format("{}:{}", file, line) : file, clusters);
  });
}

void read_cluster_secrets(const std::string& path, const Deadline& deadline,
                          std::vector<Cluster>& clusters) {
  parse_cluster_secrets(
      read_text_input(path, {"the cluster Secret", Exit::kInvalid, kManifestLimit}, deadline),
      path == "-" ? "stdin" : path, clusters);
}

bool is_cluster_named(const Cluster& cluster, std::string_view wanted) {
  return cluster.name == wanted || cluster.secret_name == wanted ||
         cluster.server == trim_end(wanted, "/");
}

Cluster select_cluster(std::vector<Cluster> clusters, std::string_view wanted,
                       std::string_view where) {
  if (clusters.empty()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("there is no cluster Secret in {}", where),
          .help = fmt::format("give a Secret with the label {}: cluster, or its config alone; a "
                              "kubeconfig goes with --kubeconfig",
                              kSecretTypeLabel)});
  }
  const std::string all_names = cluster_names(clusters);
  std::erase_if(clusters, [wanted](const Cluster& one) {
    return !wanted.empty() && !is_cluster_named(one, wanted);
  });
  if (clusters.size() == 1) {
    return std::move(clusters.front());
  }
  const std::string called =
      wanted.empty() ? "" : fmt::format(" called \"{}\"", printable_url(wanted));
  fail({.code = Exit::kInvalid,
        .message = clusters.empty()
                       ? fmt::format("{} has no cluster{}", where, called)
                       : fmt::format("{} has {} clusters{}", where, clusters.size(), called),
        .notes = {"it has " + all_names},
        .help = "choose one with --cluster: its name, its Secret's name or its server"});
}

}  // namespace k8s_auth
