#include "k8s_auth/kube/own_context.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "kube/documents.h"

namespace k8s_auth {
namespace {

constexpr Seconds kTimeToSignIn{300};

ProgramResult run_own_plugin(const Cluster& context, const Settings& settings, Deadline deadline) {
  const ExecStanza& stanza = context.exec.value();
  Program program{.name = stanza.command,
                  .arguments = {stanza.command},
                  .environment = settings.helper_environment(),
                  .limit = kTimeToSignIn,
                  .limit_help = "sign in with kubectl first",
                  .may_prompt = stanza.may_prompt && is_terminal(kStdin)};
  // kubectl looks for it before it adds the stanza's variables, which may hold another PATH.
  program.arguments = {find_program(program).value_or(stanza.command)};
  program.arguments.insert(program.arguments.end(), stanza.arguments.begin(),
                           stanza.arguments.end());
  for (const Assignment& variable : stanza.environment) {
    program.environment.push_back(variable.name + "=" + variable.value);
  }
  program.environment.push_back("KUBERNETES_EXEC_INFO=" +
                                exec_info_for(context, program.may_prompt));
  log::debug("running {} for {}", stanza.command, context.place);
  return run_program(program, deadline);
}

void take_credential(const ProgramResult& ended, Cluster& context) {
  const ExecStanza& stanza = context.exec.value();
  const Json reply = parse_object_or_null(ended.output);
  const Json& status = member(reply, "status");
  context.bearer_token = Secret{text_at(status, "token")};
  context.client_certificate_pem = text_at(status, "clientCertificateData");
  context.client_key_pem = Secret{text_at(status, "clientKeyData")};
  std::string problem;
  if (ended.status != 0) {
    problem = fmt::format("failed with exit code {}", ended.status);
  } else if (!context.has_static_credential() ||
             context.client_certificate_pem.empty() != context.client_key_pem.empty()) {
    problem = "printed neither a token nor a certificate with its key";
  } else if (text_at(reply, "apiVersion") != stanza.api_version) {
    problem = "answered in another apiVersion than the context asks for";
  } else {
    return;
  }
  fail({.code = Exit::kRefused,
        .message = fmt::format("the context's plugin, {}, {}", stanza.command, problem),
        .origin = context.place,
        .reply = ended.errors,
        .help = fmt::format("make `{} auth whoami` work first",
                            for_users_shell("kubectl --context " + shell_quote(context.name)))});
}

// A proxy such as Rancher's tells its clusters apart by the path. client-go drops a query.
std::string address_of_server(const std::string& server) {
  const auto url = parse_url(contains(server, "://") ? server : "https://" + server);
  return url ? fmt::format("{}://{}:{}{}", url->scheme, url->host, url->effective_port(),
                           trim_end(url->path, "/"))
             : server;
}

}  // namespace

std::string cluster_details(const Json& config, bool disables_compression,
                            const std::string& server) {
  Json details = Json::object();
  if (!server.empty()) {
    details["server"] = server;
  }
  if (disables_compression) {
    details["disable-compression"] = true;
  }
  if (!config.is_null()) {
    details["config"] = config;
  }
  return to_json_text(details);
}

std::string exec_info_for(const Cluster& cluster, bool is_interactive) {
  const ExecStanza& stanza = cluster.exec.value();
  Json spec{{"interactive", is_interactive}};
  if (stanza.provides_cluster_info) {
    Json& info = spec["cluster"] = Json::object();
    const std::string ca_pem =
        cluster.ca_pem.empty() ? read_if_present(cluster.ca_file).value_or("") : cluster.ca_pem;
    for (const auto& [name, text] : Fields{{"server", cluster.server},
                                           {"tls-server-name", cluster.server_name},
                                           {"certificate-authority-data", to_base64(ca_pem)},
                                           {"proxy-url", cluster.proxy_url}}) {
      if (!text.empty()) {
        info[name] = text;
      }
    }
    if (cluster.insecure) {
      info["insecure-skip-tls-verify"] = true;
    }
    if (const Json details = parse_object_or_null(stanza.cluster_details); details.is_object()) {
      info.update(details);
    }
  }
  return to_json_text(
      {{"kind", "ExecCredential"}, {"apiVersion", stanza.api_version}, {"spec", spec}});
}

KubeClient open_context(Cluster context, const Settings& settings, const Deadline& deadline) {
  std::erase_if(context.diagnostics, [](const Diagnostic& each) { return !each.is_fault(); });
  if (!context.diagnostics.empty()) {
    throw Error{context.diagnostics};
  }
  if (context.insecure) {
    log::warning({.message = "the cluster is not verified, so the context's credential can be "
                             "intercepted",
                  .origin = context.place});
  }
  if (context.exec && !context.has_static_credential()) {
    if (!context.ca_file.empty()) {
      context.ca_pem = read_text_input(context.ca_file, {"the cluster's CA file"}, deadline);
    }
    take_credential(run_own_plugin(context, settings, deadline), context);
  }
  return {context, {}, deadline.renewed()};
}

bool AdminContexts::are_named(const Settings& settings) {
  return settings.peek(kAdminContext) || settings.peek(kAdminKubeconfig);
}

AdminContexts::AdminContexts(SettingsReader& settings, Route route)
    : settings_(settings), route_(std::move(route)), deadline_(settings.files().deadline()) {
  std::string current;
  std::map<std::string, Json> servers;  // the first file to name an entry supplies it
  for (const std::string& path : kubeconfig_paths(settings, kAdminKubeconfig)) {
    const std::string text = settings.files().read_text_input(
        path, {"the administrator's kubeconfig", Exit::kInvalid, kManifestLimit});
    const Json& content = files_[path] = parse_kubeconfig(text, path).content;
    current = current.empty() ? text_at(content, "current-context") : current;
    for (const Json& entry : array_at(content, "clusters")) {
      servers.try_emplace(text_at(entry, "name"), member(entry, "cluster"));
    }
  }
  const std::string wanted = settings.get(kAdminContext).text;
  if (!wanted.empty()) {
    select_context(files_, wanted, kAdminContext.flag);
  }
  std::set<std::string> seen;
  for (const Json& content : files_) {
    for (const Json& entry : array_at(content, "contexts")) {
      const std::string name = text_at(entry, "name");
      if (!name.empty() && seen.insert(name).second && (wanted.empty() || name == wanted)) {
        const Json& server = servers[text_at(member(entry, "context"), "cluster")];
        const Context context{name, text_at(server, "server"), text_at(server, "tls-server-name")};
        const std::string address = address_of_server(context.server);
        const auto [first, end] = by_address_.equal_range(address);
        by_address_.emplace_hint(name == current ? first : end, address, context);
      }
    }
  }
}

// The context that is itself under examination is the last resort.
const AdminContexts::Context* AdminContexts::choose(const Cluster& cluster) const {
  const Context* chosen = nullptr;
  const auto [first, end] = by_address_.equal_range(address_of_server(cluster.server));
  for (auto each = first; each != end; ++each) {
    const Context& context = each->second;
    // One address can lead to several clusters, by the name that is sent in the handshake.
    const bool is_another = !context.server_name.empty() && !cluster.server_name.empty() &&
                            !equals_ignoring_case(context.server_name, cluster.server_name);
    if (!is_another && (chosen == nullptr || chosen->name == cluster.name)) {
      chosen = &context;
    }
  }
  return chosen;
}

void AdminContexts::refuse(const Cluster& cluster) const {
  const std::string server = printable_url(cluster.server);
  Diagnostic fault{
      .code = Exit::kInvalid,
      .message = "no context in the administrator's kubeconfig has the server " + server,
      .setting = std::string{kAdminKubeconfig.flag},
      .help =
          "give a context with the cluster's own `server` and `tls-server-name`: a cluster's "
          "credential is sent to no other"};
  if (settings_.peek(kAdminContext) && !by_address_.empty()) {
    const Context& named = by_address_.begin()->second;
    fault.message = fmt::format("the context {} is for another server, {}, and not for {}",
                                named.name, printable_url(named.server), server);
    fault.setting = kAdminContext.flag;
  }
  fail(std::move(fault));
}

Admin AdminContexts::open(const Cluster& cluster) {
  const Context* chosen = choose(cluster);
  if (chosen == nullptr) {
    refuse(cluster);
  }
  const std::scoped_lock lock{turn_};
  Opened& opened = opened_[chosen->name];
  if (!opened.client && !opened.failure) {
    try {
      opened.client = open_context(select_context(files_, chosen->name, kAdminContext.flag),
                                   settings_, deadline_.renewed());
    } catch (const Error& error) {
      opened.failure = error;
    }
  }
  if (opened.failure) {
    throw Error{opened.failure->faults()};
  }
  const KubeClient& client = opened.client.value();
  return {.context = chosen->name,
          .is_verified = !client.request("GET", "/").tls.insecure,
          .api = {client, route_, deadline_}};
}

}  // namespace k8s_auth
