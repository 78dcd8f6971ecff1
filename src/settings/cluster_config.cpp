#include "k8s_auth/settings/cluster_config.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/base/encoding.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/settings/placeholder.h"

namespace k8s_auth {
namespace {

enum class FieldType { kString, kBoolean, kObject, kStringList, kStringMap, kAny };

struct ConfigField {
  std::string_view parent;
  std::string_view name;
  FieldType type = FieldType::kString;
};

constexpr std::string_view kTop = "config";
constexpr std::string_view kTlsField = "tlsClientConfig";
constexpr std::string_view kAwsField = "awsAuthConfig";
constexpr std::string_view kExecField = "execProviderConfig";

constexpr std::array<ConfigField, 23> kConfigFields{{
    {kTop, "username"},
    {kTop, "password"},
    {kTop, "bearerToken"},
    {kTop, "proxyUrl"},
    {kTop, "disableCompression", FieldType::kBoolean},
    {kTop, kTlsField, FieldType::kObject},
    {kTop, kAwsField, FieldType::kObject},
    {kTop, kExecField, FieldType::kObject},
    {kTlsField, "insecure", FieldType::kBoolean},
    {kTlsField, "serverName"},
    {kTlsField, "caData"},
    {kTlsField, "certData"},
    {kTlsField, "keyData"},
    {kAwsField, "clusterName"},
    {kAwsField, "roleARN"},
    {kAwsField, "profile"},
    {kExecField, "command"},
    {kExecField, "args", FieldType::kStringList},
    {kExecField, "env", FieldType::kStringMap},
    {kExecField, "apiVersion"},
    {kExecField, "installHint"},
    {kExecField, "provideClusterInfo", FieldType::kBoolean},
    {kExecField, "config", FieldType::kAny},
}};

// A broken file can put a secret where a name belongs.
std::string shown_name(std::string_view name) {
  return name.size() <= 64 && is_made_of(name, "_-") ? std::string{name} : "(an odd name)";
}

std::string scalar_text(const Json& value) {
  if (value.is_string()) {
    return value.get<std::string>();
  }
  return value.is_primitive() && !value.is_null() ? to_json_text(value) : "";
}

void reject_type(Cluster& cluster, std::string_view path, std::string_view wanted,
                 const Json& value, std::string help) {
  add_finding(cluster, Exit::kInvalid,
              fmt::format("Argo CD will drop this Secret: {} must be {}, and is a JSON {}", path,
                          wanted, value.type_name()),
              std::move(help));
}

void check_string(Cluster& cluster, std::string_view path, const Json& value) {
  if (!value.is_string() && !value.is_null()) {
    reject_type(cluster, path, "a string", value, "put it in double quotes, in Helm values too");
  }
}

void check_type(const ConfigField& field, const Json& value, Cluster& cluster) {
  const std::string path = fmt::format("{}.{}", field.parent, field.name);
  if (field.type == FieldType::kString) {
    check_string(cluster, path, value);
  } else if (field.type == FieldType::kBoolean && !value.is_boolean()) {
    reject_type(cluster, path, "true or false", value, "write it without quotes");
  } else if (field.type == FieldType::kObject && !value.is_object()) {
    reject_type(cluster, path, "an object", value, "write it as { … }");
  } else if (field.type == FieldType::kStringList && !value.is_array()) {
    reject_type(cluster, path, "a list of strings", value, R"(write it as ["azure"])");
  } else if (field.type == FieldType::kStringMap && !value.is_object()) {
    reject_type(
        cluster, path, "an object", value,
        R"(write it as {"NAME": "value"}; a list of name and value is a kubeconfig's form)");
  } else if (field.type == FieldType::kStringList || field.type == FieldType::kStringMap) {
    for (const auto& item : value.items()) {
      check_string(cluster, fmt::format("{}[{}]", path, shown_name(item.key())), item.value());
    }
  }
}

void report_stray_field(std::string_view parent, std::string_view name, Cluster& cluster) {
  std::vector<std::string_view> siblings;
  for (const ConfigField& field : kConfigFields) {
    if (equals_ignoring_case(field.name, name)) {
      add_finding(cluster, Exit::kInvalid,
                  fmt::format("Argo CD ignores {}, which is misplaced directly under {}",
                              field.name, parent),
                  field.parent == kTop
                      ? fmt::format("move it to the top of config, beside {}", parent)
                      : fmt::format(R"(move it to {0}.{1}: {{"{0}": {{"{1}": …}}}})", field.parent,
                                    field.name));
      return;
    }
    if (field.parent == parent) {
      siblings.push_back(field.name);
    }
  }
  const auto meant = likely_meant(name, siblings);
  add_finding(cluster, meant ? Exit::kInvalid : Exit::kOk,
              fmt::format("Argo CD ignores the unknown field {}.{}", parent, shown_name(name)),
              meant ? fmt::format("did you mean {}?", *meant) : "remove it");
}

// Gives each field its proper spelling and drops the rest. Go matches names in any case, and the
// last of a repeated one wins.
void gather_fields(std::string_view parent, const Json& object, Json& known, Cluster& cluster) {
  for (const auto& entry : object.get_ref<const Json::object_t&>()) {
    const auto* field =
        std::find_if(kConfigFields.begin(), kConfigFields.end(), [&](const ConfigField& one) {
          return one.parent == parent && equals_ignoring_case(one.name, entry.first);
        });
    if (field == kConfigFields.end()) {
      report_stray_field(parent, entry.first, cluster);
    } else if (!entry.second.is_null()) {
      check_type(*field, entry.second, cluster);
      Json& slot = known[std::string{field->name}];
      if (field->type != FieldType::kObject) {
        slot = entry.second;
      } else if (entry.second.is_object()) {
        slot = slot.is_null() ? Json::object() : std::move(slot);
        gather_fields(field->name, entry.second, slot, cluster);
      }
    }
  }
}

std::string read_pem_field(const Json& tls, std::string_view name, Cluster& cluster) {
  std::string text = text_at(tls, name);
  const auto pem = from_base64(text);
  if (text.empty() || (pem && contains(*pem, "-----BEGIN "))) {
    return pem.value_or("");
  }
  const bool is_raw = contains(text, "-----BEGIN ");
  std::string_view what = pem ? "base64, but not of PEM" : "not base64";
  std::string_view help = "give the PEM file as one line of base64: base64 -w0 FILE";
  if (is_raw) {
    what = "raw PEM, not base64";
  } else if (const auto placeholder = find_placeholder(text)) {
    what = placeholder->description;
  } else if (pem && pem->starts_with("LS0tLS1CRUdJTi")) {
    what = "base64 twice over";
    help = "a kubeconfig's value is base64 already: copy it as it is";
  }
  add_finding(cluster, Exit::kInvalid,
              fmt::format("{}{}.{} is {}", pem ? "" : "Argo CD will drop this Secret: ", kTlsField,
                          name, what),
              std::string{help});
  return is_raw ? text : "";
}

void read_tls(const Json& tls, Cluster& cluster) {
  cluster.insecure = is_true_at(tls, "insecure");
  cluster.server_name = text_at(tls, "serverName");
  cluster.ca_pem = read_pem_field(tls, "caData", cluster);
  cluster.client_certificate_pem = read_pem_field(tls, "certData", cluster);
  cluster.client_key_pem = Secret{read_pem_field(tls, "keyData", cluster)};
  if (cluster.insecure && !cluster.ca_pem.empty()) {
    add_finding(cluster, Exit::kInvalid, "client-go refuses caData together with insecure: true",
                "keep caData, and set insecure to false");
  }
}

ExecStanza aws_stanza(const Json& aws) {
  ExecStanza stanza{.command = "argocd-k8s-auth",
                    .api_version = std::string{kExecApiV1Beta1},
                    .arguments = {"aws", "--cluster-name", text_at(aws, "clusterName")}};
  for (const auto& [field, flag] : {std::pair{"roleARN", "--role-arn"}, {"profile", "--profile"}}) {
    if (std::string value = text_at(aws, field); !value.empty()) {
      stanza.arguments.insert(stanza.arguments.end(), {flag, std::move(value)});
    }
  }
  return stanza;
}

ExecStanza exec_stanza(const Json& exec) {
  ExecStanza stanza{.command = text_at(exec, "command"),
                    .api_version = text_at(exec, "apiVersion")};
  for (const Json& argument : member(exec, "args")) {
    stanza.arguments.push_back(scalar_text(argument));
  }
  const Json& environment = member(exec, "env");
  for (const auto& item : environment.items()) {
    if (environment.is_object()) {
      stanza.environment.push_back({item.key(), scalar_text(item.value())});
    } else {
      stanza.environment.push_back(
          {text_at(item.value(), "name"), scalar_text(member(item.value(), "value"))});
    }
  }
  return stanza;
}

void report_shadowing(const Json& config, Cluster& cluster) {
  if (!cluster.exec) {
    return;
  }
  const std::string_view winner = member(config, kAwsField).is_object() ? kAwsField : kExecField;
  const auto ignored = [&cluster](std::string_view loser, std::string_view cause) {
    add_finding(cluster, Exit::kOk, fmt::format("Argo CD ignores {}, because {}", loser, cause),
                "remove whichever is not meant");
  };
  if (cluster.is_in_cluster()) {
    ignored(winner, "this server means the pod's own service account");
  } else if (!cluster.client_certificate_pem.empty() && !cluster.client_key_pem.empty()) {
    ignored(winner, "certData and keyData make client-go skip the plugin");
  }
  if (winner == kAwsField && member(config, kExecField).is_object()) {
    ignored(kExecField, "awsAuthConfig comes first");
  }
  for (const std::string_view field : {"bearerToken", "username", "password"}) {
    if (!text_at(config, field).empty() && !cluster.is_in_cluster()) {
      ignored(field, fmt::format("{} comes first", winner));
    }
  }
}

}  // namespace

void add_finding(Cluster& cluster, Exit code, std::string message, std::string help) {
  constexpr std::size_t kMostFindings = 100;  // a huge wrong file must not make a huge report
  if (cluster.findings.size() < kMostFindings) {
    cluster.findings.push_back({.code = code,
                                .message = std::move(message),
                                .origin = cluster.place,
                                .help = std::move(help)});
  }
}

void check_stanza(const ExecStanza& stanza, std::string_view field, Cluster& cluster) {
  if (stanza.api_version != kExecApiV1 && stanza.api_version != kExecApiV1Beta1) {
    add_finding(cluster, Exit::kInvalid,
                fmt::format("{}.apiVersion is {}, so client-go will not run the plugin", field,
                            stanza.api_version.empty() ? "missing" : "not a version that it knows"),
                fmt::format("set it to {}", kExecApiV1Beta1));
  }
  if (stanza.command.empty()) {
    add_finding(cluster, Exit::kInvalid, fmt::format("{}.command is missing", field),
                "set it to argocd-k8s-auth");
  } else if (contains(stanza.command, "argocd-k8s-auth ")) {
    add_finding(cluster, Exit::kInvalid,
                fmt::format("{}.command holds arguments, but no shell splits it", field),
                "move them to args");
  }
}

bool is_bare_config(const Json& document) {
  if (!document.is_object() || !member(document, "kind").is_null()) {
    return false;
  }
  const auto& entries = document.get_ref<const Json::object_t&>();
  return std::any_of(entries.begin(), entries.end(), [](const auto& entry) {
    return equals_ignoring_case(entry.first, kExecField) ||
           equals_ignoring_case(entry.first, kAwsField) ||
           equals_ignoring_case(entry.first, kTlsField) ||
           equals_ignoring_case(entry.first, "bearerToken");
  });
}

void read_config(const Json& config, Cluster& cluster) {
  if (!config.is_object()) {
    if (!config.is_null()) {
      reject_type(cluster, kTop, "an object", config, "check that it was not encoded twice");
      cluster.unreadable = true;
    }
    return;
  }
  Json known = Json::object();
  gather_fields(kTop, config, known, cluster);
  cluster.username = text_at(known, "username");
  cluster.password = Secret{text_at(known, "password")};
  cluster.bearer_token = Secret{text_at(known, "bearerToken")};
  cluster.proxy_url = text_at(known, "proxyUrl");
  if (const auto proxy = parse_url(cluster.proxy_url);
      !cluster.proxy_url.empty() &&
      !(proxy && contains(" http https socks5 ", " " + proxy->scheme + " "))) {
    add_finding(cluster, Exit::kInvalid, "config.proxyUrl is not an http, https or socks5 URL",
                "write it as http://HOST:PORT");
  }
  read_tls(member(known, kTlsField), cluster);
  if (member(known, kAwsField).is_object()) {
    cluster.exec = aws_stanza(member(known, kAwsField));
  } else if (member(known, kExecField).is_object()) {
    cluster.exec = exec_stanza(member(known, kExecField));
    check_stanza(*cluster.exec, kExecField, cluster);
  }
  report_shadowing(known, cluster);
  if (cluster.exec) {
    // Argo CD does not pass these on, whereas client-go would prefer them to the plugin.
    cluster.username.clear();
    cluster.password = Secret{};
    cluster.bearer_token = Secret{};
  }
}

}  // namespace k8s_auth
