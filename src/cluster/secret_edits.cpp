#include "cluster/secret_edits.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/objects.h"
#include "k8s_auth/data/yaml_editor.h"
#include "k8s_auth/doctor/stored.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::cluster {
namespace {

// Go matches a field's name in any case.
void erase_fields(Json& object, std::initializer_list<std::string_view> names) {
  for (auto each = object.begin(); object.is_object() && each != object.end();) {
    const bool is_named = std::ranges::any_of(
        names, [&](std::string_view name) { return equals_ignoring_case(each.key(), name); });
    each = is_named ? object.erase(each) : std::next(each);
  }
}

Json config_in(const Json& secret) {
  const Json config = parse_object_or_null(value_in(secret, "config"));
  return config.is_null() ? Json::object() : config;
}

// Less what Go takes for absent. A variable that is set to "" is not, so `env` is kept whole.
Json meaning_of(const Json& value) {
  if (!value.is_object()) {
    const bool is_empty = value.is_string() ? value.get<std::string>().empty() : value.empty();
    return value == false || is_empty ? Json{} : value;
  }
  Json kept;
  for (const auto& item : value.items()) {
    const bool is_whole = item.key() == "env" && !item.value().empty();
    if (Json meant = is_whole ? item.value() : meaning_of(item.value()); !meant.is_null()) {
      kept[item.key()] = std::move(meant);
    }
  }
  return kept;
}

// The forms in which another text could hold the Secret's credential.
std::vector<std::string> credential_texts(const Json& secret) {
  constexpr std::size_t kShortest = 8;  // less could be there by chance
  const Json config = config_in(secret);
  std::vector<std::string> texts;
  for (const Json* value :
       {&member_in_any_case(config, "bearerToken"), &member_in_any_case(config, "password"),
        &member_in_any_case(member_in_any_case(config, "tlsClientConfig"), "keyData")}) {
    if (value->is_string() && value->get_ref<const std::string&>().size() >= kShortest) {
      texts.push_back(value->get<std::string>());
    }
  }
  if (!texts.empty()) {
    texts.push_back(text_at(member(secret, "data"), "config"));
  }
  return texts;
}

void erase_copies(Json& secret) {
  const std::vector<std::string> texts = credential_texts(secret);
  const Json annotations = object_at(member(secret, "metadata"), "annotations");
  for (const auto& item : annotations.items()) {
    const std::string text = text_at(annotations, item.key());
    const Cluster holder{.copies = {{.manifest = Secret::with_public_words(text)}}};
    if (!doctor::stored_credentials(holder).empty() ||
        std::ranges::any_of(texts, [&](const std::string& each) { return contains(text, each); })) {
      secret["metadata"]["annotations"].erase(item.key());
    }
  }
}

bool is_tracked_by_argocd(const Json& secret, std::span<const Application> applications) {
  const std::string instance = label_in(secret, "app.kubernetes.io/instance");
  return !annotation_in(secret, "argocd.argoproj.io/tracking-id").empty() ||
         !label_in(secret, "argocd.argoproj.io/instance").empty() ||
         (!instance.empty() && std::ranges::any_of(applications, [&](const Application& each) {
           return instance == each.name || instance == each.space + "_" + each.name;
         }));
}

}  // namespace

std::string value_in(const Json& secret, std::string_view key) {
  return from_base64(text_at(member(secret, "data"), key)).value_or("");
}

Json without_credentials(Json secret, const Json& plugin) {
  erase_copies(secret);
  const Json before = config_in(secret);
  Json config = before;
  erase_fields(config, {"bearerToken", "username", "password"});
  for (const auto& item : config.items()) {
    if (equals_ignoring_case(item.key(), "tlsClientConfig")) {
      erase_fields(item.value(), {"certData", "keyData"});
    }
  }
  if (!plugin.is_null()) {
    erase_fields(config, {"execProviderConfig", "awsAuthConfig"});
    config["execProviderConfig"] = plugin;
  } else if (member_in_any_case(config, "awsAuthConfig").is_object()) {
    erase_fields(config, {"execProviderConfig"});  // Argo CD does not read it then
  }
  if (config != before) {
    secret["data"]["config"] = to_base64(to_json_text(config, 2) + "\n");
  }
  return secret;
}

bool have_same_value(const Json& one, const Json& other, std::string_view key) {
  if (key == "server") {
    return trim_end(value_in(one, key), "/") == trim_end(value_in(other, key), "/");
  }
  return key == "config" ? same_values(meaning_of(config_in(one)), meaning_of(config_in(other)))
                         : value_in(one, key) == value_in(other, key);
}

bool have_same_login(const Json& one, const Json& other) {
  return have_same_value(one, other, "server") && have_same_value(one, other, "config");
}

std::optional<Json> with_change_undone(Json live, const Json& before, const Json& after) {
  Json keys = object_at(before, "data");
  keys.update(object_at(after, "data"));
  for (const auto& item : keys.items()) {
    const std::string& key = item.key();
    if (have_same_value(before, after, key) || have_same_value(live, before, key)) {
      continue;
    }
    if (!have_same_value(live, after, key) || !have_same_value(live, after, "server")) {
      return std::nullopt;
    }
    if (const Json& former = member(member(before, "data"), key); former.is_null()) {
      live["data"].erase(key);
    } else {
      live["data"][key] = former;
    }
  }
  Json stripped = before;
  erase_copies(stripped);
  for (const auto& item : object_at(member(before, "metadata"), "annotations").items()) {
    if (annotation_in(stripped, item.key()).empty() && annotation_in(live, item.key()).empty()) {
      live["metadata"]["annotations"][item.key()] = item.value();
    }
  }
  return live;
}

std::string manager_of(const Json& secret, std::span<const Application> applications) {
  const Json& metadata = member(secret, "metadata");
  if (const Json& owners = array_at(metadata, "ownerReferences"); !owners.empty()) {
    return fmt::format("the {} {}", text_at(owners[0], "kind"), text_at(owners[0], "name"));
  }
  if (!label_in(secret, "reconcile.external-secrets.io/managed").empty() ||
      !annotation_in(secret, "reconcile.external-secrets.io/data-hash").empty()) {
    return "External Secrets";
  }
  if (is_tracked_by_argocd(secret, applications)) {
    return "Argo CD";
  }
  if (label_in(secret, "app.kubernetes.io/managed-by") == "Helm" ||
      !annotation_in(secret, "meta.helm.sh/release-name").empty()) {
    return "Helm";
  }
  if (!label_in(secret, "kustomize.toolkit.fluxcd.io/name").empty()) {
    return "Flux";
  }
  const bool is_terraforms =
      std::ranges::any_of(array_at(metadata, "managedFields"), [](const Json& each) {
        return text_at(each, "manager") == "Terraform" || text_at(each, "manager") == "HashiCorp";
      });
  return is_terraforms ? "Terraform" : "";
}

std::optional<TimePoint> time_of_config(const Json& secret) {
  std::optional<TimePoint> latest;
  for (const Json& each : array_at(member(secret, "metadata"), "managedFields")) {
    if (object_at(member(each, "fieldsV1"), "f:data").contains("f:config")) {
      latest = std::max(latest, parse_time(text_at(each, "time")));
    }
  }
  return latest;
}

Json manifest_of(const Json& secret) {
  const Json& metadata = member(secret, "metadata");
  Json manifest{{"apiVersion", "v1"},
                {"kind", "Secret"},
                {"metadata", {{"name", name_in(secret)}, {"namespace", space_in(secret)}}},
                {"type", "Opaque"}};
  for (const char* part : {"labels", "annotations"}) {
    Json entries = object_at(metadata, part);
    entries.erase(kLastApplied);
    if (!entries.empty()) {
      manifest["metadata"][part] = std::move(entries);
    }
  }
  Json& values = manifest["stringData"];
  for (const char* key : {"name", "server", "project", "shard", "namespaces", "clusterResources"}) {
    if (const std::string value = value_in(secret, key); !value.empty()) {
      values[key] = value;
    }
  }
  Json config = config_in(secret);
  for (const auto& item : config.items()) {
    const std::string proxy = text_at(config, item.key());
    if (equals_ignoring_case(item.key(), "proxyUrl") && contains(proxy, "@")) {
      item.value() = replace_all(printable_url(proxy), "://", "://USER:PASSWORD@");
    }
  }
  values["config"] = to_json_text(config, 2) + "\n";
  return manifest;
}

}  // namespace k8s_auth::cluster
