#include "k8s_auth/doctor/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include <filesystem>
#include "k8s_auth/base/files.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/doctor/api.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/cluster_secret.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kPageSize = "100";

// Each recovery reads past the lines before it, so their number is bounded.
constexpr int kSyntaxErrorLimit = 100;

// A YAML file's documents, each with the `---` that starts it.
std::vector<std::string_view> split_documents(std::string_view text) {
  std::vector<std::string_view> documents;
  std::size_t start = 0;
  for (auto at = text.find("\n---"); at != std::string_view::npos;
       at = text.find("\n---", at + 1)) {
    if (trim(text.substr(at + 4, 1)).empty()) {
      documents.push_back(text.substr(start, at + 1 - start));
      start = at + 1;
    }
  }
  documents.push_back(text.substr(start));
  return documents;
}

// The parser cannot go on after a syntax error, so the documents are given to it one by one.
// False when none is at fault: then the file as a whole is past a limit.
bool gather_each_document(std::string_view text, const std::string& file,
                          std::vector<Cluster>& clusters) {
  std::size_t lines_before = 0;
  int errors = 0;
  for (const std::string_view document : split_documents(text)) {
    if (errors == kSyntaxErrorLimit) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("{} has over {} syntax errors, so it was read only to line {}",
                                   file, kSyntaxErrorLimit - 1, lines_before)});
    }
    const std::size_t known = clusters.size();
    try {
      read_documents(document, file, [&](const Json& tree, int line) {
        collect_cluster_secrets(
            tree, fmt::format("{}:{}", file, lines_before + static_cast<std::size_t>(line)),
            clusters);
      });
    } catch (const Error&) {
      ++errors;
      clusters.resize(known);
      try {  // once more at its own line, so that the error's position is the file's
        parse_cluster_secrets(std::string(lines_before, '\n').append(document), file, clusters);
      } catch (const Error& error) {
        clusters.push_back(unreadable_input(fmt::format("{}:{}", file, lines_before + 1), error));
      }
    }
    lines_before += static_cast<std::size_t>(std::ranges::count(document, '\n'));
  }
  return errors > 0;
}

void gather_file(const std::string& path, const Deadline& deadline,
                 std::vector<Cluster>& clusters) {
  const std::string file = path == "-" ? "stdin" : path;
  try {
    const std::string text = read_text_input(
        path, {.name = "the cluster Secret", .unreadable = Exit::kInvalid, .limit = kManifestLimit},
        deadline.renewed());
    const std::size_t known = clusters.size();
    try {
      parse_cluster_secrets(text, file, clusters);
    } catch (const Error&) {
      clusters.resize(known);
      if (!contains(text, "\n---") || !gather_each_document(text, file, clusters)) {
        throw;
      }
    }
  } catch (const Error& error) {
    clusters.push_back(unreadable_input(file, error));
  }
}

bool is_manifest(const std::string& path) {
  const std::string name = to_lower(path);
  std::error_code ignored;
  return (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json")) &&
         !std::filesystem::is_other(path, ignored) && !is_folder(path);
}

// Hidden names and links to folders are passed over: they hold .git, and loops.
void gather_folder(const std::string& folder, const Deadline& deadline,
                   std::vector<Cluster>& clusters) {
  if (!may_list(folder)) {
    const Error error{Diagnostic{
        .code = Exit::kInvalid,
        .message = fmt::format("cannot list the folder {}: {}", folder, system_reason(errno))}};
    clusters.push_back(unreadable_input(folder, error));
    return;
  }
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", trim_end(folder, "/"), name);
    if (std::error_code ignored; is_folder(path) && !std::filesystem::is_symlink(path, ignored)) {
      gather_folder(path, deadline, clusters);
    } else if (is_manifest(path)) {
      gather_file(path, deadline, clusters);
    }
  }
}

// Returns the token of the next page, which is empty after the last.
std::string gather_page(const Response& response, const std::string& place,
                        std::vector<Cluster>& clusters) {
  const Json page = api_reply(response, "for the cluster Secrets");
  for (Json secret : array_at(page, "items")) {
    if (secret.is_object()) {
      secret["apiVersion"] = "v1";  // a list's items do not repeat their type
      secret["kind"] = "Secret";
      collect_cluster_secrets(secret, place, clusters);
    }
  }
  return text_at(member(page, "metadata"), "continue");
}

}  // namespace

Cluster unreadable_input(const std::string& place, const Error& error) {
  return {.name = place, .place = place, .diagnostics = error.faults(), .unreadable = true};
}

void gather_path(const std::string& path, const Deadline& deadline,
                 std::vector<Cluster>& clusters) {
  if (path != "-" && is_folder(path)) {
    gather_folder(path, deadline, clusters);
  } else {
    gather_file(path, deadline, clusters);
  }
}

void gather_in_cluster(SettingsReader& settings, std::string space,
                       std::vector<Cluster>& clusters) {
  const Cluster pod = pod_cluster(settings);
  if (space.empty()) {
    space = pod_namespace(settings);
  }
  const std::string place = "namespace " + space;
  try {
    const KubeClient client{pod, [] { return Secret{}; }, settings.files().deadline()};
    const Transport transport = make_transport(read_route(settings));
    std::string next;
    do {
      const Fields query{{"labelSelector", fmt::format("{}=cluster", kSecretTypeLabel)},
                         {"limit", std::string{kPageSize}},
                         {"continue", next}};
      Request request =
          client.request("GET", fmt::format("/api/v1/namespaces/{}/secrets?{}",
                                            percent_encode(space), encode_form(query)));
      request.reply_limit = kManifestLimit;
      const std::string asked = std::exchange(
          next,
          gather_page(transport(request, settings.files().deadline().renewed()), place, clusters));
      if (!next.empty() && next == asked) {
        fail({.code = Exit::kProviderDown, .message = "the cluster sent the same page twice"});
      }
    } while (!next.empty());
  } catch (Error& error) {
    if (error.code() == Exit::kClusterForbidden) {
      error.first().help = fmt::format(
          "run this in the application controller's pod, or let this service account list the "
          "Secrets of {}",
          place);
    }
    clusters.push_back(unreadable_input(place, error));
  }
}

}  // namespace k8s_auth::doctor
