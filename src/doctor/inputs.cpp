#include "k8s_auth/doctor/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/doctor/templates.h"
#include "k8s_auth/settings/cluster_config.h"
#include "k8s_auth/settings/cluster_secret.h"

namespace k8s_auth::doctor {
namespace {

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

// The rest of the first line that has `key`.
std::optional<std::string_view> text_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) {
    return std::nullopt;
  }
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find('\n'));
}

// For a document that cannot be parsed. A selector has the label too, but makes no Secret.
bool may_be_cluster_secret(std::string_view document) {
  const std::string_view label = text_after(document, kSecretTypeLabel).value_or("");
  return (contains(label, "cluster") || contains(label, "{{")) &&
         std::ranges::any_of(split(document, '\n'), [](std::string_view line) {
           return contains(text_after(line, "kind").value_or(""), "Secret");
         });
}

bool is_in_chart(const std::string& file) {
  const std::string path = absolute_path(file);
  const std::size_t at = path.rfind("/templates/");
  return at != std::string::npos && path_exists(path.substr(0, at) + "/Chart.yaml");
}

// One file's documents. A file that was only found in a folder may be anything, so it is faulted
// only where it seems meant as a cluster Secret.
class ManifestReader {
 public:
  ManifestReader(std::string file, bool was_named, std::vector<Cluster>& clusters)
      : file_(std::move(file)), was_named_(was_named), clusters_(clusters) {}

  void read(std::string_view text) {
    if (contains(text, "{{") && is_in_chart(file_)) {
      for_each_document(text, [&](std::string_view document) { note_template(document); });
      return;
    }
    const std::size_t known = clusters_.size();
    try {
      collect(text);
    } catch (const Error&) {
      // The parser cannot go on after a syntax error, so it is given the documents one by one.
      clusters_.resize(known);
      if (std::exchange(tally_, {}).is_past_limit()) {
        throw;
      }
      if (!contains(text, "\n---")) {
        note_unreadable(text, current_error(), file_);
        return;
      }
      for_each_document(text, [&](std::string_view document) { read_alone(document); });
    }
  }

 private:
  template <typename Take>
  void for_each_document(std::string_view text, const Take& take) {
    for (const std::string_view document : split_documents(text)) {
      take(document);
      lines_before_ += static_cast<int>(std::ranges::count(document, '\n'));
    }
  }

  [[nodiscard]] std::string where(int line) const {
    return line > 1 ? fmt::format("{}:{}", file_, line) : file_;
  }

  void collect(std::string_view text) {
    if (collect_bare_config(text, file_, clusters_)) {
      return;
    }
    const auto take = [&](const Json& document, int line) {
      if (was_named_ || file_.ends_with(".json") || !is_bare_config(document)) {
        collect_cluster_secrets(document, where(line), clusters_);
        collect_templates(document, where(line), clusters_);
      }
    };
    read_documents(text, file_, take, tally_, lines_before_);
  }

  void read_alone(std::string_view document) {
    const std::size_t known = clusters_.size();
    try {
      collect(document);
    } catch (const Error& error) {
      clusters_.resize(known);
      if (tally_.is_past_limit()) {
        throw;
      }
      if (!was_named_ && !may_be_cluster_secret(document)) {
        return;
      }
      if (++errors_ > kSyntaxErrorLimit) {
        fail({.code = Exit::kInvalid,
              .message = fmt::format("{} has over {} syntax errors, so it was read only to line {}",
                                     file_, kSyntaxErrorLimit, lines_before_)});
      }
      note_unreadable(document, error, fmt::format("{}:{}", file_, lines_before_ + 1));
    }
  }

  void note_unreadable(std::string_view document, const Error& error, const std::string& place) {
    if (!was_named_ && contains(document, "{{")) {
      note_template(document);
    } else if (was_named_ || may_be_cluster_secret(document)) {
      clusters_.push_back(unreadable_input(place, error));
    }
  }

  void note_template(std::string_view document) {
    if (may_be_cluster_secret(document)) {
      const std::string place = where(lines_before_ + 1);
      Cluster& cluster = clusters_.emplace_back(Cluster{.name = place, .place = place});
      cluster.out_of_sight = {.message = "this cluster Secret is a template, such as Helm's",
                              .origin = cluster.place,
                              .help = "pipe what `helm template` prints into `doctor --lint -`"};
    }
  }

  std::string file_;
  bool was_named_;
  std::vector<Cluster>& clusters_;
  int lines_before_ = 0;
  int errors_ = 0;
  InputTally tally_;
};

void gather_file(const std::string& path, bool was_named, const Deadline& deadline,
                 Inputs& inputs) {
  const std::string file = path == "-" ? "stdin" : path;
  const std::size_t known = inputs.clusters.size();
  try {
    ManifestReader{file, was_named, inputs.clusters}.read(read_manifests(path, deadline.renewed()));
  } catch (const Error& error) {
    inputs.clusters.push_back(unreadable_input(file, error));
  }
  for (Cluster& cluster : std::span{inputs.clusters}.subspan(known)) {
    cluster.input = file;
  }
  inputs.passed_over += inputs.clusters.size() == known ? 1U : 0U;
}

bool is_manifest(const std::string& path) {
  const std::string name = to_lower(path);
  std::error_code ignored;
  return (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json")) &&
         std::filesystem::is_regular_file(path, ignored);
}

// Hidden names and links to folders are passed over: they hold .git, and loops.
void gather_folder(const std::string& folder, const Deadline& deadline, Inputs& inputs) {
  if (!may_list(folder)) {
    const Error error{Diagnostic{
        .code = Exit::kInvalid,
        .message = fmt::format("cannot list the folder {}: {}", folder, system_reason(errno))}};
    inputs.clusters.push_back(unreadable_input(folder, error));
    return;
  }
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", trim_end(folder, "/"), name);
    if (std::error_code ignored; is_folder(path) && !std::filesystem::is_symlink(path, ignored)) {
      gather_folder(path, deadline, inputs);
    } else if (is_manifest(path)) {
      gather_file(path, false, deadline, inputs);
    }
  }
}

}  // namespace

Cluster unreadable_input(const std::string& place, const Error& error) {
  return {.name = place, .place = place, .diagnostics = error.faults(), .unreadable = true};
}

void gather_path(const std::string& path, const Deadline& deadline, Inputs& inputs) {
  if (path != "-" && is_folder(path)) {
    gather_folder(path, deadline, inputs);
  } else {
    gather_file(path, true, deadline, inputs);
  }
}

}  // namespace k8s_auth::doctor
