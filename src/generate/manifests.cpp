#include <fmt/core.h>

#include <map>

#include "generate/writers.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/hcl.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::generate {
namespace {

// `object` less the members that are empty or false, which is what their absence means.
Json without_defaults(const Json& object) {
  Json kept = Json::object();
  for (const auto& [key, value] : object.items()) {
    const bool is_blank = value.is_string() && value.get_ref<const std::string&>().empty();
    if (!value.empty() && !is_blank && value != false) {
      kept[key] = value;
    }
  }
  return kept;
}

Json variables_by_name(const ExecStanza& stanza) {
  Json variables = Json::object();
  for (const Assignment& variable : stanza.environment) {
    variables[variable.name] = variable.value;
  }
  return variables;
}

// A name that has to be altered gains a digest, so that two clusters never share a Secret.
std::string secret_name_for(const std::string& cluster_name) {
  constexpr std::size_t kReadableLength = 54;
  constexpr std::size_t kDigestLength = 8;
  if (check_resource_name(cluster_name).empty()) {
    return cluster_name;
  }
  std::string name;
  for (const char character : to_lower(cluster_name)) {
    if (is_alphanumeric(character)) {
      name += character;
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  name = fmt::format("{}-{}", trim(name.substr(0, kReadableLength), "-"),
                     to_hex(sha256(cluster_name)).substr(0, kDigestLength));
  return std::string{trim(name, "-")};
}

// The KEY=VALUE of each use of a flag.
Json typed_pairs(const Setting& setting, SettingsReader& settings) {
  Json pairs = Json::object();
  for (const Value& pair : settings.all(setting)) {
    if (const std::string_view flaw = setting.check(pair.text); !flaw.empty()) {
      settings.reject(
          setting, pair,
          {.code = Exit::kInvalid, .message = fmt::format("--{} {}", setting.flag, flaw)});
    }
    const std::size_t equals = pair.text.find('=');
    pairs[pair.text.substr(0, equals)] = pair.text.substr(equals + 1);
  }
  return pairs;
}

Json kubeconfig_credential(const Cluster& entry) {
  if (!entry.exec) {
    return without_defaults({{"token", entry.bearer_token.reveal()},
                             {"username", entry.username},
                             {"password", entry.password.reveal()},
                             {"client-certificate-data", to_base64(entry.client_certificate_pem)},
                             {"client-key-data", to_base64(entry.client_key_pem.reveal())}});
  }
  Json variables = Json::array();
  for (const Assignment& variable : entry.exec->environment) {
    variables.push_back({{"name", variable.name}, {"value", variable.value}});
  }
  return {{"exec", without_defaults({{"apiVersion", entry.exec->api_version},
                                     {"command", entry.exec->command},
                                     {"args", entry.exec->arguments},
                                     {"env", variables},
                                     {"provideClusterInfo", entry.exec->provides_cluster_info},
                                     {"interactiveMode", "IfAvailable"}})}};
}

Json kubeconfig_user(const Cluster& entry) {
  const ActingAs& target = entry.acting_as;
  std::map<std::string, std::vector<std::string>> extra;
  for (const Assignment& each : target.extra) {
    extra[each.name].push_back(each.value);
  }
  Json user = kubeconfig_credential(entry);
  user.update({{"as", target.user},
               {"as-uid", target.uid},
               {"as-groups", target.groups},
               {"as-user-extra", extra}});
  return user;
}

}  // namespace

Json secret_config(const Cluster& entry) {
  Json plugin;
  if (entry.exec) {
    plugin = without_defaults({{"apiVersion", entry.exec->api_version},
                               {"command", entry.exec->command},
                               {"args", entry.exec->arguments},
                               {"env", variables_by_name(*entry.exec)},
                               {"provideClusterInfo", entry.exec->provides_cluster_info}});
  }
  const Json tls = without_defaults({{"insecure", entry.insecure},
                                     {"serverName", entry.server_name},
                                     {"caData", to_base64(entry.ca_pem)},
                                     {"certData", to_base64(entry.client_certificate_pem)},
                                     {"keyData", to_base64(entry.client_key_pem.reveal())}});
  return without_defaults({{"execProviderConfig", plugin},
                           {"bearerToken", entry.bearer_token.reveal()},
                           {"username", entry.username},
                           {"password", entry.password.reveal()},
                           {"tlsClientConfig", tls},
                           {"proxyUrl", entry.proxy_url}});
}

Json secret_manifest(const Cluster& entry, SettingsReader& settings) {
  const Value name = settings.get(kSecretName);
  const Value name_space = settings.get(kNamespace);
  Json labels = typed_pairs(kLabel, settings);
  labels[std::string{kSecretTypeLabel}] = "cluster";
  return {{"apiVersion", "v1"},
          {"kind", "Secret"},
          {"metadata", without_defaults({{"name", name ? name.text : secret_name_for(entry.name)},
                                         {"namespace", name_space ? name_space.text : "argocd"},
                                         {"labels", labels},
                                         {"annotations", typed_pairs(kAnnotation, settings)}})},
          {"type", "Opaque"},
          {"stringData",
           without_defaults({{"name", entry.name},
                             {"server", entry.server},
                             {"project", settings.get(kProject).text},
                             {"shard", settings.get(kShard).text},
                             {"namespaces", settings.get(kNamespaces).text},
                             {"clusterResources", settings.is_on(kClusterResources) ? "true" : ""},
                             {"config", to_json_text(secret_config(entry), 2) + "\n"}})}};
}

Json kubeconfig_manifest(const Cluster& entry, SettingsReader& settings) {
  const auto listed = [&](const char* kind, const Json& content) {
    return Json::array({{{"name", entry.name}, {kind, without_defaults(content)}}});
  };
  return {{"apiVersion", "v1"},
          {"kind", "Config"},
          {"current-context", entry.name},
          {"clusters", listed("cluster", {{"server", entry.server},
                                          {"tls-server-name", entry.server_name},
                                          {"insecure-skip-tls-verify", entry.insecure},
                                          {"certificate-authority-data", to_base64(entry.ca_pem)},
                                          {"proxy-url", entry.proxy_url}})},
          {"contexts", listed("context", {{"cluster", entry.name},
                                          {"user", entry.name},
                                          {"namespace", settings.get(kNamespace).text}})},
          {"users", listed("user", kubeconfig_user(entry))}};
}

std::string secret_as_terraform(const Json& manifest, const Json& config) {
  const Json& metadata = member(manifest, "metadata");
  Json values = member(manifest, "stringData");
  values.erase("config");
  HclBody data = hcl_attributes(values);
  data.push_back({.name = "config", .text = fmt::format("jsonencode({})", hcl_value(config))});
  return fmt::format(
      "resource \"kubernetes_secret_v1\" \"{}\" {}\n", hcl_label(text_at(metadata, "name")),
      hcl_braces({{.name = "metadata", .text = hcl_value(metadata), .is_block = true},
                  {.name = "data", .text = hcl_braces(data)}}));
}

std::string provider_as_terraform(const Cluster& entry) {
  HclBody body =
      hcl_attributes(without_defaults({{"host", entry.server},
                                       {"tls_server_name", entry.server_name},
                                       {"insecure", entry.insecure},
                                       {"proxy_url", entry.proxy_url},
                                       {"cluster_ca_certificate", entry.ca_pem},
                                       {"token", entry.bearer_token.reveal()},
                                       {"username", entry.username},
                                       {"password", entry.password.reveal()},
                                       {"client_certificate", entry.client_certificate_pem},
                                       {"client_key", entry.client_key_pem.reveal()}}));
  if (entry.exec) {
    const Json exec = without_defaults({{"api_version", entry.exec->api_version},
                                        {"command", entry.exec->command},
                                        {"args", entry.exec->arguments},
                                        {"env", variables_by_name(*entry.exec)}});
    body.push_back({.name = "exec", .text = hcl_value(exec), .is_block = true});
  }
  return fmt::format("provider \"kubernetes\" {}\n", hcl_braces(body));
}

}  // namespace k8s_auth::generate
