#include "k8s_auth/settings/kubeconfig.h"

#include <fmt/core.h>

#include "k8s_auth/base/encoding.h"
#include "k8s_auth/base/files.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/settings/cluster_config.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth {
namespace {

struct KubeconfigEntry {
  const Json* body;
  std::string file;

  // A file that an entry names lies relative to the kubeconfig that holds the entry.
  [[nodiscard]] std::string path_at(std::string_view key) const {
    const std::string path = text_at(*body, key);
    return path.empty() || path.starts_with('/') ? path : parent_folder(file) + "/" + path;
  }
};

// The first file to name an entry supplies it whole. `kind` is "context", "cluster" or "user".
KubeconfigEntry find_entry(const Json& files, const std::string& kind, std::string_view name) {
  std::vector<std::string> paths;
  std::vector<std::string> names;
  for (const auto& [path, content] : files.get_ref<const Json::object_t&>()) {
    paths.push_back(path);
    for (const Json& entry : array_at(content, kind + "s")) {
      if (text_at(entry, "name") == name) {
        return {&member(entry, kind), path};
      }
      if (names.size() < 10) {
        names.push_back(text_at(entry, "name"));
      }
    }
  }
  Diagnostic fault{
      .code = Exit::kInvalid,
      .message = fmt::format("the kubeconfig has no {} called \"{}\"", kind, name),
      .origin = join(paths, ", "),
      .help = "kubectl config get-contexts lists each context with its cluster and user"};
  if (!names.empty()) {
    fault.notes.push_back(fmt::format("its {}s include {}", kind, join(names, ", ")));
  }
  fail(std::move(fault));
}

std::string decoded_at(const Json& body, std::string_view key, Cluster& cluster) {
  const auto bytes = from_base64(text_at(body, key));
  if (!bytes) {
    add_finding(cluster, Exit::kInvalid,
                fmt::format("kubectl will refuse this file: {} is not base64", key),
                "give the PEM file as one line of base64: base64 -w0 FILE");
  }
  return bytes.value_or("");
}

std::string stanza_text(const Json& value, std::string_view field, Cluster& cluster) {
  if (value.is_string() || value.is_null()) {
    return value.is_null() ? "" : value.get<std::string>();
  }
  add_finding(
      cluster, Exit::kInvalid,
      fmt::format("kubectl will refuse this file: a value in exec.{} is not a string", field),
      "put it in quotes");
  return to_json_text(value);
}

void read_exec(const Json& exec, Cluster& cluster) {
  ExecStanza stanza{.command = text_at(exec, "command"),
                    .api_version = text_at(exec, "apiVersion")};
  for (const Json& argument : member(exec, "args")) {
    stanza.arguments.push_back(stanza_text(argument, "args", cluster));
  }
  if (member(exec, "env").is_object()) {
    add_finding(cluster, Exit::kInvalid, "kubectl will refuse this file: exec.env is not a list",
                "write each variable as `- {name: NAME, value: text}`");
    cluster.unreadable = true;
  }
  for (const Json& variable : array_at(exec, "env")) {
    stanza.environment.push_back(
        {text_at(variable, "name"), stanza_text(member(variable, "value"), "env", cluster)});
  }
  check_stanza(stanza, "exec", cluster);
  if (stanza.api_version == kExecApiV1 && text_at(exec, "interactiveMode").empty()) {
    add_finding(cluster, Exit::kInvalid,
                "kubectl will refuse this user: v1 needs exec.interactiveMode",
                "add interactiveMode: IfAvailable");
  }
  stanza.may_prompt = text_at(exec, "interactiveMode") != "Never";
  cluster.exec = std::move(stanza);
}

void read_user(const KubeconfigEntry& entry, Cluster& cluster) {
  const Json& user = *entry.body;
  cluster.bearer_token = Secret{text_at(user, "token")};
  cluster.token_file = entry.path_at("tokenFile");
  cluster.username = text_at(user, "username");
  cluster.password = Secret{text_at(user, "password")};
  cluster.client_certificate_pem = decoded_at(user, "client-certificate-data", cluster);
  cluster.client_key_pem = Secret{decoded_at(user, "client-key-data", cluster)};
  cluster.client_certificate_file = entry.path_at("client-certificate");
  cluster.client_key_file = entry.path_at("client-key");
  if (member(user, "auth-provider").is_object()) {
    add_finding(cluster, member(user, "exec").is_object() ? Exit::kInvalid : Exit::kOk,
                "this user has an auth-provider, which cannot go with an exec plugin",
                "remove it; convert-kubeconfig replaces Azure's");
  }
  if (!member(user, "exec").is_object()) {
    return;
  }
  read_exec(member(user, "exec"), cluster);
  if (cluster.has_static_credential()) {
    add_finding(
        cluster, Exit::kOk,
        "kubectl skips the plugin, because this user has a token, a password or a certificate too",
        "remove whichever is not meant");
  }
}

}  // namespace

std::vector<std::string> kubeconfig_paths(Settings& settings) {
  if (const Value chosen = settings.get(kKubeconfig)) {
    return {chosen.text};
  }
  std::string list = settings.process_variable("KUBECONFIG");
  list = list.empty() ? settings.home() + "/.kube/config" : list;
  std::vector<std::string> paths;
  for (const std::string_view path : split(list, ':')) {
    if (std::find(paths.begin(), paths.end(), path) == paths.end() &&
        path_exists(std::string{path})) {
      paths.emplace_back(path);
    }
  }
  if (paths.empty()) {
    fail({.code = Exit::kMissing,
          .message = "there is no kubeconfig at " + list,
          .help = "pass --kubeconfig, or set KUBECONFIG"});
  }
  return paths;
}

Json parse_kubeconfig(std::string_view text, const std::string& path) {
  const std::string what = "the kubeconfig " + path;
  Json content;
  read_documents(text, what, [&](Json document, int line) {
    if (document.is_null()) {
      return;
    }
    const std::string kind = text_at(document, "kind");
    if (!content.is_null() || !document.is_object() || !(kind.empty() || kind == "Config")) {
      fail({.code = Exit::kInvalid,
            .message = content.is_null()
                           ? path + " is not a kubeconfig"
                           : fmt::format("{} has a second document at line {}", what, line),
            .help = "a kubeconfig is one object of kind Config; a cluster Secret goes with "
                    "--cluster-secret"});
    }
    content = std::move(document);
  });
  return content.is_null() ? Json::object() : std::move(content);
}

Json read_kubeconfig(const std::string& path, const Deadline& deadline) {
  return parse_kubeconfig(
      read_text_input(path, {"the kubeconfig", Exit::kInvalid, kManifestLimit}, deadline), path);
}

Cluster select_context(const Json& files, std::string_view wanted) {
  std::string name{wanted};
  for (const Json& content : files) {
    name = name.empty() ? text_at(content, "current-context") : name;
  }
  if (name.empty()) {
    fail({.code = Exit::kMissing,
          .message = "the kubeconfig has no current-context",
          .help = "choose one with --context"});
  }
  const KubeconfigEntry context = find_entry(files, "context", name);
  const KubeconfigEntry server = find_entry(files, "cluster", text_at(*context.body, "cluster"));
  const std::string user_name = text_at(*context.body, "user");
  const auto user =
      user_name.empty() ? std::nullopt : std::optional{find_entry(files, "user", user_name)};
  Cluster cluster{.name = name,
                  .place = fmt::format("context {} ({})", name, user ? user->file : context.file),
                  .server = std::string{trim_end(text_at(*server.body, "server"), "/")},
                  .server_name = text_at(*server.body, "tls-server-name"),
                  .proxy_url = text_at(*server.body, "proxy-url"),
                  .insecure = is_true_at(*server.body, "insecure-skip-tls-verify"),
                  .ca_file = server.path_at("certificate-authority")};
  cluster.ca_pem = decoded_at(*server.body, "certificate-authority-data", cluster);
  if (user) {
    read_user(*user, cluster);
  }
  return cluster;
}

Cluster load_context(Settings& settings) {
  Json files = Json::object();
  for (const std::string& path : kubeconfig_paths(settings)) {
    files[path] = read_kubeconfig(path, settings.deadline());
  }
  return select_context(files, settings.get(kContext).text);
}

}  // namespace k8s_auth
