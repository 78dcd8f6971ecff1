#include "k8s_auth/kube/kubeconfig.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/util/text.h"

// Finding and parsing a kubeconfig's files.
namespace k8s_auth {
namespace {

// At the start of a line these end a YAML document, even inside a block of text.
bool is_document_marker(std::string_view line) {
  return (line.starts_with("---") || line.starts_with("...")) && trim(line.substr(3, 1)).empty();
}

bool holds_content(std::string_view line) {
  line = trim(is_document_marker(line) ? line.substr(3) : line);
  return !line.empty() && !line.starts_with('#') && !line.starts_with('%');
}

// `split` would take a gigabyte for a file of empty lines.
std::string_view line_at(std::string_view text, std::size_t start) {
  const auto is_break = [](char byte) { return byte == '\n' || byte == '\r'; };
  return {text.begin() + start, std::find_if(text.begin() + start, text.end(), is_break)};
}

// Found without parsing, since kubectl does not mind what comes after it.
std::size_t first_document_length(std::string_view text) {
  bool has_begun = false;
  for (std::size_t at = 0; at < text.size(); at += line_at(text, at).size() + 1) {
    const std::string_view line = line_at(text, at);
    if (has_begun && is_document_marker(line)) {
      return at;
    }
    has_begun = has_begun || is_document_marker(line) || holds_content(line);
  }
  return text.size();
}

bool has_content_line(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && !holds_content(line_at(text, at))) {
    at += line_at(text, at).size() + 1;
  }
  return at < text.size();
}

// What only the text shows. kubectl reads even a JSON kubeconfig with its YAML parser.
void check_text(std::string_view text, const KubeconfigFile& file, const std::string& path,
                Cluster& cluster) {
  const bool may_differ = trim(text).starts_with('{') || contains(text, "\\/");
  const std::string refusal =
      may_differ ? refusal_as_yaml(text.substr(0, text.size() - file.unread.size())) : "";
  if (!refusal.empty()) {
    add_diagnostic(cluster, Severity::kFault,
                   fmt::format("kubectl will refuse {}, which it reads as YAML: {}", path, refusal),
                   R"(write / for \/, and an emoji as itself; or save the file as plain YAML)");
  }
  if (file.has_more_json || has_content_line(file.unread)) {
    add_diagnostic(cluster, Severity::kWarning,
                   path + " holds several documents, and kubectl reads only the first",
                   "give each a file of its own, and list the files in KUBECONFIG");
  }
}

}  // namespace

std::vector<std::string> kubeconfig_paths(SettingsReader& settings, const Setting& kubeconfig) {
  if (const Value chosen = settings.get(kubeconfig)) {
    return {chosen.text};
  }
  std::string list = settings.process_variable("KUBECONFIG");
  list = list.empty()
             ? in_folder(kubectl_home(settings.home(), settings.variables()), ".kube/config")
             : list;
  std::vector<std::string> paths;
  for (const std::string_view path : split_path_list(list)) {
    if (std::find(paths.begin(), paths.end(), path) == paths.end() &&
        !settings.files().lacks(std::string{path})) {
      paths.emplace_back(path);
    }
  }
  if (paths.empty()) {
    fail({.code = Exit::kMissing,
          .message = "there is no kubeconfig at " + list,
          .help = fmt::format("pass --{}, or set KUBECONFIG", kubeconfig.flag)});
  }
  return paths;
}

KubeconfigFile parse_kubeconfig(std::string_view text, const std::string& path) {
  const std::size_t length = first_document_length(text);
  std::vector<Json> documents;
  read_documents(text.substr(0, length), "the kubeconfig " + path, [&](Json document, int) {
    if (!document.is_null()) {
      documents.push_back(std::move(document));
    }
  });
  KubeconfigFile file{.content = documents.empty() ? Json::object() : std::move(documents.front()),
                      .unread = text.substr(length),
                      .has_more_json = documents.size() > 1};
  const std::string kind = text_at(file.content, "kind");
  if (!file.content.is_object() || !(kind.empty() || kind == "Config")) {
    fail({.code = Exit::kInvalid,
          .message = path + " is not a kubeconfig",
          .help = "a kubeconfig is one object of kind Config; a cluster Secret goes with "
                  "--cluster-secret"});
  }
  return file;
}

Cluster load_context(SettingsReader& settings, const Setting& kubeconfig, const Setting& context) {
  Json files = Json::object();
  Cluster of_files;  // only its diagnostics
  for (const std::string& path : kubeconfig_paths(settings, kubeconfig)) {
    const std::string text =
        settings.files().read_text_input(path, {"the kubeconfig", Exit::kInvalid, kManifestLimit});
    KubeconfigFile file = parse_kubeconfig(text, path);
    check_text(text, file, path, of_files);
    files[path] = std::move(file.content);
  }
  Cluster cluster = select_context(files, settings.get(context).text, context.flag);
  for (Diagnostic& diagnostic : of_files.diagnostics) {
    diagnostic.origin = cluster.place;
    cluster.diagnostics.push_back(std::move(diagnostic));
  }
  return cluster;
}

}  // namespace k8s_auth
