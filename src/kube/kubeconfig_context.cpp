#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "kube/documents.h"

// One context of a kubeconfig, read as kubectl reads it.
namespace k8s_auth {
namespace {

struct KubeconfigEntry {
  const Json* body;
  std::string file;

  // A file that an entry names lies relative to the kubeconfig that holds the entry.
  [[nodiscard]] std::string resolve(const std::string& path) const {
    return path.empty() || is_absolute(path) ? path : in_folder(parent_folder(file), path);
  }

  [[nodiscard]] std::string path_at(std::string_view key) const {
    return resolve(text_at(*body, key));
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

// Under KUBECONFIG, the parts of a context may be in different files.
std::string files_of(const KubeconfigEntry& context, const KubeconfigEntry& server,
                     const std::optional<KubeconfigEntry>& user) {
  std::string files = context.file;
  if (server.file != context.file) {
    files += ", with its cluster in " + server.file;
  }
  if (user && user->file != context.file) {
    files += ", with its user in " + user->file;
  }
  return files;
}

// check_kubeconfig_file reports a value that cannot be taken as it is.
std::string decoded_at(const Json& body, std::string_view key, Cluster& cluster) {
  const auto bytes = from_base64(text_at(body, key));
  if (!bytes) {
    cluster.lost_fields.emplace_back(key);
  }
  return bytes.value_or("");
}

void refuse_user(Cluster& cluster, std::string_view reason, std::string help) {
  add_diagnostic(cluster, Severity::kFault,
                 fmt::format("kubectl will refuse this user: {}", reason), std::move(help));
}

void read_exec(const Json& exec, Cluster& cluster) {
  ExecStanza stanza = stanza_of(exec);
  check_stanza(stanza, "exec", cluster);
  if (std::ranges::count(stanza.environment, "", &Assignment::name) > 0) {
    refuse_user(cluster, "an item of exec.env has no name",
                "write each variable as `- {name: NAME, value: text}`");
  }
  const std::string mode = text_at(exec, "interactiveMode");
  if (mode.empty() && stanza.api_version == kExecApiV1) {
    refuse_user(cluster, "v1 needs exec.interactiveMode", "add interactiveMode: IfAvailable");
  } else if (!is_one_of(mode, {"", "Never", "IfAvailable", "Always"})) {
    refuse_user(cluster, "exec.interactiveMode is not one that it knows",
                "write Never, IfAvailable or Always");
  }
  cluster.exec = std::move(stanza);
}

void check_apart(const Json& body, std::string_view one, std::string_view other, Cluster& cluster) {
  const auto is_set = [&](std::string_view key) {
    return !text_at(body, key).empty() || is_true_at(body, key);
  };
  if (is_set(one) && is_set(other)) {
    add_diagnostic(
        cluster, Severity::kFault,
        fmt::format("kubectl will refuse this context: it has both {} and {}", one, other),
        "remove one of them");
  }
}

void read_acting_as(const Json& user, Cluster& cluster) {
  ActingAs& target = cluster.acting_as;
  target = {.user = text_at(user, "as"), .uid = text_at(user, "as-uid")};
  for (const Json& group : array_at(user, "as-groups")) {
    target.groups.push_back(as_written(group));
  }
  for (const auto& [name, values] : object_at(user, "as-user-extra").items()) {
    for (const Json& value : values) {
      target.extra.push_back({name, as_written(value)});
    }
  }
  if (target.user.empty() && !target.empty()) {
    refuse_user(cluster, "as-uid, as-groups and as-user-extra need `as`",
                "name the user to act as, or remove them");
  }
}

void read_server(const KubeconfigEntry& entry, Cluster& cluster) {
  const Json& body = *entry.body;
  check_kubeconfig_entry("cluster", body, cluster);
  check_apart(body, "certificate-authority", "certificate-authority-data", cluster);
  check_apart(body, "insecure-skip-tls-verify", "certificate-authority", cluster);
  check_apart(body, "insecure-skip-tls-verify", "certificate-authority-data", cluster);
  cluster.server = trim_end(text_at(body, "server"), "/");
  cluster.server_name = text_at(body, "tls-server-name");
  cluster.proxy_url = text_at(body, "proxy-url");
  cluster.insecure = is_true_at(body, "insecure-skip-tls-verify");
  cluster.ca_file = entry.path_at("certificate-authority");
  cluster.ca_pem = decoded_at(body, "certificate-authority-data", cluster);
  check_server(cluster);
  check_server_name("tls-server-name", cluster);
  check_proxy_url("proxy-url", cluster);
}

void check_user(const Json& user, Cluster& cluster) {
  check_kubeconfig_entry("user", user, cluster);
  check_apart(user, "token", "username", cluster);
  check_apart(user, "token", "password", cluster);
  check_apart(user, "tokenFile", "username", cluster);
  check_apart(user, "client-certificate", "client-certificate-data", cluster);
  if (!text_at(user, "client-certificate").empty() ||
      !text_at(user, "client-certificate-data").empty()) {
    check_apart(user, "client-key", "client-key-data", cluster);
    if (text_at(user, "client-key").empty() && text_at(user, "client-key-data").empty()) {
      refuse_user(cluster, "it has a client certificate, but no key",
                  "add client-key or client-key-data");
    }
  }
}

std::string details_for_plugin(const Json& server) {
  const Json& extensions = array_at(server, "extensions");
  const auto found = std::ranges::find_if(extensions, [](const Json& each) {
    return text_at(each, "name") == "client.authentication.k8s.io/exec";
  });
  return cluster_details(found == extensions.end() ? Json{} : member(*found, "extension"),
                         is_true_at(server, "disable-compression"), text_at(server, "server"));
}

void read_user(const KubeconfigEntry& entry, Cluster& cluster) {
  const Json& user = *entry.body;
  check_user(user, cluster);
  read_acting_as(user, cluster);
  if (parse_url(cluster.server).value_or(Url{}).scheme == "http") {
    if (!object_at(user, "exec").empty() || user.contains("token") || user.contains("tokenFile")) {
      add_diagnostic(cluster, Severity::kWarning,
                     "kubectl sends no credential and runs no plugin for a plain HTTP server",
                     "write https://, unless the server is a proxy that adds its own credential");
    }
    return;
  }
  cluster.bearer_token = Secret{text_at(user, "token")};
  cluster.token_file = entry.path_at("tokenFile");
  if (cluster.token_file.empty()) {
    check_bearer_token("token", cluster);
  }
  cluster.username = text_at(user, "username");
  cluster.password = Secret{text_at(user, "password")};
  cluster.client_certificate_pem = decoded_at(user, "client-certificate-data", cluster);
  cluster.client_key_pem = Secret{decoded_at(user, "client-key-data", cluster)};
  cluster.client_certificate_file = entry.path_at("client-certificate");
  cluster.client_key_file = entry.path_at("client-key");
  read_auth_provider(user, cluster);
  if (!member(user, "exec").is_object()) {
    return;
  }
  read_exec(member(user, "exec"), cluster);
  if (std::string& command = cluster.exec->command; has_folder(command)) {
    command = entry.resolve(command);
  }
  if (cluster.has_static_credential()) {
    add_diagnostic(
        cluster, Severity::kWarning,
        "kubectl skips the plugin, because this user has a token, a password or a certificate too",
        "remove whichever is not meant");
  }
}

}  // namespace

ExecStanza stanza_of(const Json& exec) {
  ExecStanza stanza{.command = text_at(exec, "command"),
                    .api_version = text_at(exec, "apiVersion"),
                    .may_prompt = text_at(exec, "interactiveMode") != "Never",
                    .provides_cluster_info = is_true_at(exec, "provideClusterInfo")};
  for (const Json& argument : member(exec, "args")) {
    stanza.arguments.push_back(as_written(argument));
  }
  for (const Json& variable : array_at(exec, "env")) {
    stanza.environment.push_back(
        {variable_name(text_at(variable, "name")), as_written(member(variable, "value"))});
  }
  // kubectl would pass the other arguments on to this program.
  if (program_name(stanza.command) == "kubectl" && !stanza.arguments.empty() &&
      stanza.arguments.front() == "k8s-auth") {
    stanza.command = kKubectlPluginName;
    stanza.arguments.erase(stanza.arguments.begin());
  }
  return stanza;
}

Cluster select_context(const Json& files, std::string_view wanted, std::string_view flag) {
  std::string name{wanted};
  for (const Json& content : files) {
    name = name.empty() ? text_at(content, "current-context") : name;
  }
  if (name.empty()) {
    fail({.code = Exit::kMissing,
          .message = "the kubeconfig has no current-context",
          .help = fmt::format("choose one with --{}", flag)});
  }
  const KubeconfigEntry context = find_entry(files, "context", name);
  const KubeconfigEntry server = find_entry(files, "cluster", text_at(*context.body, "cluster"));
  const std::string user_name = text_at(*context.body, "user");
  const auto user =
      user_name.empty() ? std::nullopt : std::optional{find_entry(files, "user", user_name)};
  Cluster cluster{.name = name,
                  .place = fmt::format("context {} ({})", name, files_of(context, server, user)),
                  .context_namespace = text_at(*context.body, "namespace")};
  for (const auto& [path, content] : files.items()) {
    check_kubeconfig_file(content, path, cluster);
  }
  check_kubeconfig_entry("context", *context.body, cluster);
  read_server(server, cluster);
  if (user) {
    read_user(*user, cluster);
  }
  if (cluster.exec) {
    cluster.exec->cluster_details = details_for_plugin(*server.body);
  }
  return cluster;
}

}  // namespace k8s_auth
