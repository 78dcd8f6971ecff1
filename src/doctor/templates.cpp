#include "k8s_auth/doctor/templates.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/settings/cluster_rules.h"
#include "k8s_auth/settings/cluster_secret.h"
#include "k8s_auth/settings/field_types.h"
#include "k8s_auth/settings/placeholder.h"

namespace k8s_auth::doctor {
namespace {

// Stands for each of a template's expressions, whose own quotes would break the JSON around it.
constexpr std::string_view kToCome = "{{ … }}";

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
  if (!trim(before).ends_with(':') || std::ranges::any_of(kHoldTheLogin, follows)) {
    return std::nullopt;
  }
  return std::ranges::any_of(kMayBeNull, follows) ? "null" : fmt::format("\"{}\"", kToCome);
}

// `text` with each {{ }} marked as to come. Nothing for JSON whose very shape is to come.
std::optional<std::string> with_values_to_come(std::string_view text, bool is_json) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    const std::size_t end = text.starts_with("{{") ? text.find("}}") : std::string_view::npos;
    if (end == std::string_view::npos) {
      const std::size_t length = std::min<std::size_t>(text[0] == '\\' ? 2 : 1, text.size());
      in_string = in_string != (text[0] == '"');
      result += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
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

struct Blueprint {
  Json metadata;
  Json values = Json::object();  // as text, the way `stringData` has them
  Json encoded = Json::object();
  bool may_gain_keys = false;
};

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
          .values = object_at(pattern, "data"),
          .may_gain_keys = object_at(pattern, "data").empty() ||
                           text_at(pattern, "mergePolicy") == "Merge" ||
                           !array_at(pattern, "templateFrom").empty() ||
                           text_at(target, "creationPolicy") == "Merge"};
}

Blueprint of_sealed_secret(const Json& owner, const Json& spec) {
  const Json& pattern = member(spec, "template");
  Blueprint blueprint{.metadata = metadata_named(member(pattern, "metadata"), owner, "")};
  for (const auto& sealed : object_at(spec, "encryptedData").items()) {
    blueprint.values[sealed.key()] = kToCome;
  }
  blueprint.values.update(object_at(pattern, "data"));
  return blueprint;
}

std::optional<Blueprint> of_crossplane_object(const Json& owner, const Json& spec) {
  const Json& secret = member(member(spec, "forProvider"), "manifest");
  if (text_at(secret, "kind") != "Secret") {
    return std::nullopt;
  }
  Blueprint blueprint{.metadata = object_at(secret, "metadata"),
                      .values = object_at(secret, "stringData"),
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

Cluster read_blueprint(Blueprint blueprint, std::string_view kind, const std::string& where) {
  Json& values = blueprint.values;
  if (blueprint.may_gain_keys) {
    for (const char* key : {"name", "server", "config"}) {
      values.emplace(key, kToCome);
    }
  }
  bool shows_config = true;
  for (const auto& item : values.items()) {
    if (item.value().is_string()) {
      const auto text =
          with_values_to_come(item.value().get<std::string>(), item.key() == "config");
      shows_config = shows_config && text;
      item.value() = text.value_or("");
    }
  }
  Cluster cluster = read_cluster_secret({{"apiVersion", "v1"},
                                         {"kind", "Secret"},
                                         {"metadata", blueprint.metadata},
                                         {"data", blueprint.encoded},
                                         {"stringData", values}},
                                        fmt::format("{} in {}", kind, where));
  cluster.is_template = true;
  cluster.name = cluster.has_own_name ? cluster.name : cluster.secret_name;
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
  std::string text = to_json_text(document);
  for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at + 1)) {
    const std::size_t length = text.find(closing, at) - at;
    if (length < text.size() && is_made_of(std::string_view{text}.substr(at, length), "<${_-.")) {
      text.replace(at, length + 1, kToCome);
    }
  }
  return parse_object_or_null(text);
}

// False when `document` is not a template that we know, or is not meant for a cluster Secret.
bool collect_blueprint(const Json& document, const std::string& kind, const std::string& where,
                       std::vector<Cluster>& clusters) {
  const std::optional<Json> rendered = with_tools_words_to_come(document);
  auto blueprint = blueprint_of(rendered ? *rendered : document);
  if (!blueprint || !(has_cluster_label(blueprint->metadata) ||
                      has_cluster_label(member(document, "metadata")))) {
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
  if (member(document, "items").is_array()) {
    for (const Json& item : array_at(document, "items")) {
      collect_templates(item, where, clusters);
    }
  } else if (document.is_object() && !collect_blueprint(document, kind, where, clusters) &&
             !has_cluster_label(member(document, "metadata")) && gives_cluster_label(document)) {
    Cluster& cluster = clusters.emplace_back(Cluster{.name = where, .place = where});
    cluster.out_of_sight = {
        .message = fmt::format("this {} makes a cluster Secret in a way that doctor cannot follow",
                               kind.empty() ? "file" : kind),
        .origin = where,
        .help = "check the Secret that it makes, with `doctor --in-cluster`"};
  }
}

bool minds_value_to_come(const Diagnostic& diagnostic) {
  return contains(diagnostic.message, kToCome) ||
         contains(diagnostic.message, find_placeholder(kToCome).value().description);
}

}  // namespace k8s_auth::doctor
