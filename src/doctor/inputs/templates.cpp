#include "doctor/inputs/templates.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Such an action decides which text there is, so no one reading of the template is the right one.
bool is_branch(std::string_view action) {
  constexpr std::array<std::string_view, 7> kKeywords{"if",  "else",   "range", "with",
                                                      "end", "define", "block"};
  return std::ranges::count(kKeywords, action.substr(0, action.find_first_of(" \t\n("))) > 0;
}

bool prints_nothing(std::string_view action) {
  return action.starts_with("/*") || (action.starts_with('$') && contains(action, ":="));
}

// What stands in for an expression that makes a whole JSON value, after the text `before`.
std::optional<std::string> value_to_come(std::string_view before) {
  const auto follows = [key = trim_end(before, ": \t\r\n")](std::string_view name) {
    return key.ends_with(fmt::format("\"{}\"", name));
  };
  constexpr std::array kMayBeNull{"insecure", "disableCompression", "provideClusterInfo",
                                  "tlsClientConfig", "env"};
  constexpr std::array kHoldTheLogin{"execProviderConfig", "awsAuthConfig", "args"};
  if (!trim_end(before, kWhitespace).ends_with(':') ||
      std::ranges::any_of(kHoldTheLogin, follows)) {
    return std::nullopt;
  }
  return std::ranges::any_of(kMayBeNull, follows) ? "null" : fmt::format("\"{}\"", kToCome);
}

// `text` with each {{ }} marked as to come. Nothing for JSON whose very shape is to come.
std::optional<std::string> with_values_to_come(std::string_view text, bool is_json) {
  std::string result;
  bool in_string = false;
  const std::size_t tail = text.size() - std::min(text.rfind("}}"), text.size());
  const bool has_end = tail > 0;
  while (!text.empty()) {
    if (!has_end || text.size() <= tail || !text.starts_with("{{")) {
      const std::size_t length = std::min<std::size_t>(text[0] == '\\' ? 2 : 1, text.size());
      in_string = in_string != (text[0] == '"');
      result += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    const std::size_t end = text.find("}}");
    const std::string_view action = trim(text.substr(2, end - 2), "- \t\r\n");
    text.remove_prefix(end + 2);
    if (prints_nothing(action)) {
      continue;
    }
    if (!is_json || in_string) {
      result += kToCome;
    } else if (const auto value = value_to_come(result); value && !is_branch(action)) {
      result += *value;
    } else {
      return std::nullopt;
    }
  }
  return result;
}

// Unlike a JSON object, it does not search all its keys to add one.
using Values = std::map<std::string, Json>;

struct Blueprint {
  Json metadata;
  Values values;  // as text, the way `stringData` has them
  Json encoded = Json::object();
  bool may_gain_keys = false;
  bool joins_a_secret = false;  // it adds keys to one that something else makes
};

Values values_at(const Json& owner, std::string_view key) {
  const auto& members = object_at(owner, key).get_ref<const Json::object_t&>();
  return {members.begin(), members.end()};
}

Json metadata_named(Json metadata, const Json& owner, std::string name) {
  metadata = metadata.is_object() ? std::move(metadata) : Json::object();
  metadata["name"] = name.empty() ? text_at(member(owner, "metadata"), "name") : std::move(name);
  metadata["namespace"] = text_at(member(owner, "metadata"), "namespace");
  return metadata;
}

// With no template, the Secret gets its owner's labels.
Blueprint of_external_secret(const Json& owner, const Json& spec) {
  const Json& target = member(spec, "target");
  const Json& pattern = member(target, "template");
  const Json own_labels{{"labels", member(member(owner, "metadata"), "labels")}};
  return {.metadata = metadata_named(pattern.is_object() ? member(pattern, "metadata") : own_labels,
                                     owner, text_at(target, "name")),
          .values = values_at(pattern, "data"),
          .may_gain_keys = object_at(pattern, "data").empty() ||
                           text_at(pattern, "mergePolicy") == "Merge" ||
                           !array_at(pattern, "templateFrom").empty(),
          .joins_a_secret = text_at(target, "creationPolicy") == "Merge"};
}

Blueprint of_sealed_secret(const Json& owner, const Json& spec) {
  const Json& pattern = member(spec, "template");
  Blueprint blueprint{.metadata = metadata_named(member(pattern, "metadata"), owner, ""),
                      .values = values_at(pattern, "data")};
  for (const auto& sealed : object_at(spec, "encryptedData").items()) {
    blueprint.values.emplace(sealed.key(), kToCome);
  }
  return blueprint;
}

std::optional<Blueprint> of_crossplane_object(const Json& owner, const Json& spec) {
  const Json& secret = member(member(spec, "forProvider"), "manifest");
  if (text_at(secret, "kind") != "Secret") {
    return std::nullopt;
  }
  Blueprint blueprint{.metadata = object_at(secret, "metadata"),
                      .values = values_at(secret, "stringData"),
                      .encoded = object_at(secret, "data")};
  blueprint.metadata.emplace("name", text_at(member(owner, "metadata"), "name"));
  for (const Json& reference : array_at(spec, "references")) {
    const std::string named = text_at(reference, "toFieldPath");
    const std::string path =
        named.empty() ? text_at(member(reference, "patchesFrom"), "fieldPath") : named;
    if (path.starts_with("data") || path.starts_with("stringData")) {
      blueprint.values[std::string{trim(path.substr(path.find_first_of(".[") + 1), "]")}] = kToCome;
    }
  }
  return blueprint;
}

std::optional<Blueprint> blueprint_of(const Json& document) {
  const std::string kind = text_at(document, "kind");
  const Json& spec = member(document, "spec");
  if (kind == "ExternalSecret") {
    return of_external_secret(document, spec);
  }
  if (kind == "ClusterExternalSecret") {
    return of_external_secret(document, member(spec, "externalSecretSpec"));
  }
  if (kind == "SealedSecret") {
    return of_sealed_secret(document, spec);
  }
  if (kind == "Object" && contains(text_at(document, "apiVersion"), "crossplane.io/")) {
    return of_crossplane_object(document, spec);
  }
  return std::nullopt;
}

Json secret_of(const Blueprint& blueprint) {
  return {{"apiVersion", "v1"},
          {"kind", "Secret"},
          {"metadata", blueprint.metadata},
          {"data", blueprint.encoded},
          {"stringData", blueprint.values}};
}

Cluster read_blueprint(Blueprint blueprint, std::string_view kind, const std::string& where) {
  if (blueprint.may_gain_keys || blueprint.joins_a_secret) {
    for (const char* key : {"name", "server", "config"}) {
      blueprint.values.emplace(key, kToCome);
    }
  }
  bool shows_config = true;
  for (auto& [key, value] : blueprint.values) {
    if (value.is_string()) {
      const auto text = with_values_to_come(value.get<std::string>(), key == "config");
      shows_config = shows_config && text;
      value = text.value_or("");
    }
  }
  Cluster cluster = read_cluster_secret(secret_of(blueprint), fmt::format("{} in {}", kind, where));
  cluster.is_template = true;
  cluster.name = cluster.has_own_name ? cluster.name : cluster.secret_name;
  if (blueprint.joins_a_secret) {
    cluster.secret_name.clear();  // it is no rival to that Secret
  }
  if (!shows_config) {
    cluster.out_of_sight = {
        .message = fmt::format("the {} does not show its Secret's config", kind),
        .origin = cluster.place,
        .help = "check the Secret that it makes, with `doctor --in-cluster`"};
  }
  return cluster;
}

// An object whose very name is <NAME> or ${NAME} is not applied as it is. Some tool fills in each
// such word first, so those are to come too.
std::optional<Json> with_tools_words_to_come(const Json& document) {
  const std::string name = text_at(member(document, "metadata"), "name");
  const auto [opening, closing] = contains(name, "<") ? std::pair{"<", '>'} : std::pair{"${", '}'};
  if (!contains(name, opening)) {
    return std::nullopt;
  }
  const std::string text = to_json_text(document);
  std::string filled;
  std::string_view rest = text;
  for (auto end = rest.find(closing); end != std::string_view::npos; end = rest.find(closing)) {
    const std::size_t start = rest.rfind(opening, end);
    if (start < end && is_made_of(rest.substr(start, end - start), "<${_-.")) {
      filled.append(rest.substr(0, start)).append(kToCome);
    } else {
      filled.append(rest.substr(0, end + 1));
    }
    rest.remove_prefix(end + 1);
  }
  return parse_object_or_null(filled.append(rest));
}

// False when `document` is not a template that we know, or is not meant for a cluster Secret.
bool collect_blueprint(const Json& document, const std::string& kind, const std::string& where,
                       std::vector<Cluster>& clusters) {
  const std::optional<Json> rendered = with_tools_words_to_come(document);
  auto blueprint = blueprint_of(rendered ? *rendered : document);
  if (!blueprint) {
    return false;
  }
  // The Secret that it joins may have the label.
  const bool is_meant = blueprint->joins_a_secret
                            ? has_cluster_label(blueprint->metadata)
                            : is_meant_as_cluster_secret(secret_of(*blueprint));
  if (!is_meant && !has_cluster_label(member(document, "metadata"))) {
    return false;
  }
  Cluster& cluster = clusters.emplace_back(read_blueprint(*std::move(blueprint), kind, where));
  if (rendered) {
    cluster.name = text_at(member(document, "metadata"), "name");
    add_diagnostic(cluster, Severity::kWarning,
                   fmt::format("the {}'s own name has yet to be filled in", kind),
                   "lint it again once it is rendered");
  }
  return true;
}

// A selector, which only looks for the label, has it under `matchLabels`.
bool gives_cluster_label(const Json& value) {
  return value.is_structured() &&
         (has_cluster_label(value) || std::ranges::any_of(value, gives_cluster_label));
}

}  // namespace

void collect_templates(const Json& document, const std::string& where,
                       std::vector<Cluster>& clusters) {
  const std::string kind = shown_name(text_at(document, "kind"));
  if (const Json& items = document.is_array() ? document : member(document, "items");
      items.is_array()) {
    for (const Json& item : items) {
      collect_templates(item, where, clusters);
      check_cluster_count(clusters);
    }
  } else if (!is_meant_as_cluster_secret(document) &&
             !collect_blueprint(document, kind, where, clusters) &&
             !has_cluster_label(member(document, "metadata")) && gives_cluster_label(document)) {
    Cluster& cluster = clusters.emplace_back(Cluster{.name = where, .place = where});
    cluster.out_of_sight = {
        .message = fmt::format("this {} makes a cluster Secret in a way that doctor cannot follow",
                               kind.empty() ? "file" : kind),
        .origin = where,
        .help = "check the Secret that it makes, with `doctor --in-cluster`"};
  }
}

}  // namespace k8s_auth::doctor
