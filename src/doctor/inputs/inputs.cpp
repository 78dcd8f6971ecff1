#include "k8s_auth/doctor/inputs/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "doctor/inputs/templates.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Whether `test` holds for what follows any mention of `word` on its line. The first mention may
// be in a comment.
template <typename Test>
bool any_mention(std::string_view text, std::string_view word, const Test& test) {
  constexpr std::size_t kReach = 80;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::string_view rest = text.substr(at + word.size(), kReach);
    if (test(rest.substr(0, rest.find_first_of("\n#,")))) {
      return true;
    }
  }
  return false;
}

// An expression that starts a line stands for whole lines, and any other for a word.
std::string without_expressions(std::string_view text) {
  std::string plain;
  for (auto at = text.find("{{"); at != std::string_view::npos; at = text.find("{{")) {
    const std::size_t end = text.find("}}", at);
    if (end == std::string_view::npos) {
      break;
    }
    const std::string_view before = trim_end(text.substr(0, at), " \t");
    const bool starts_line = before.empty() ? plain.empty() : before.ends_with('\n');
    plain.append(text.substr(0, at)).append(starts_line ? "#" : "x");
    text.remove_prefix(end + 2);
  }
  return replace_all(plain.append(text), "{%", "#");  // Jinja's statements
}

// From the text alone, for a manifest that is not valid YAML.
bool may_hold_cluster_secret(std::string_view text) {
  const std::string narrow = replace_all(text, {"\0", 1}, "");  // UTF-16 with no byte-order mark
  const bool has_sign =
      any_mention(narrow, "secret-type", [](auto value) { return !contains(value, "repo"); }) ||
      contains(narrow, "execProviderConfig") || contains(narrow, "awsAuthConfig") ||
      contains(narrow, "tlsClientConfig");
  // A selector has the label too, but makes no Secret.
  return has_sign && (!contains(narrow, "kind") || any_mention(narrow, "kind", [](auto value) {
           return contains(value, "Secret") || contains(value, "Object") || contains(value, "{{");
         }));
}

// Whether only its {{ }} expressions keep it from being valid. `tally` is the file's.
bool is_text_template(std::string_view text, InputTally& tally) {
  if (!contains(text, "{{")) {
    return false;
  }
  try {
    read_documents(
        without_expressions(text), "the template", [](const Json& /*document*/, int /*line*/) {},
        tally, 0);
    return true;
  } catch (const Error&) {
    return false;
  }
}

constexpr int kSyntaxErrorLimit = 100;
constexpr std::size_t kMostNamesInFolders = 1'000'000;

bool is_in_chart(const std::string& file) {
  const std::string path = plain_path(absolute_path(file));
  const std::size_t at = path.rfind("/templates/");
  return at != std::string::npos && path_exists(path.substr(0, at) + "/Chart.yaml");
}

// The length of the first of a YAML file's documents, each of which starts with its `---`.
std::size_t document_length(std::string_view text) {
  for (auto at = text.find("\n---"); at != std::string_view::npos;
       at = text.find("\n---", at + 1)) {
    if (trim(text.substr(at + 4, 1)).empty()) {
      return at + 1;
    }
  }
  return text.size();
}

// One file's documents. A file that was only found in a folder may be anything, so it is faulted
// only if it seems to hold a cluster Secret. Then any broken document counts, since kubectl stops
// there and Argo CD refuses the file.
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
    } catch (const Error& error) {
      check_cluster_count(clusters_);
      if (!was_named_ && clusters_.size() == known && !may_hold_cluster_secret(text)) {
        return;
      }
      if (std::exchange(tally_, {}).is_past_limit()) {
        clusters_.resize(known);
        throw;
      }
      if (!contains(text, "\n---")) {
        note_unreadable(text, error, file_);
        return;
      }
      // The parser cannot go on after a syntax error, so it is given the documents one by one.
      clusters_.resize(known);
      for_each_document(text, [&](std::string_view document) { read_alone(document); });
    }
  }

 private:
  template <typename Take>
  void for_each_document(std::string_view text, const Take& take) {
    while (!text.empty()) {
      const std::string_view document = text.substr(0, document_length(text));
      take(document);
      check_cluster_count(clusters_);
      lines_before_ += static_cast<int>(std::ranges::count(document, '\n'));
      text.remove_prefix(document.size());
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
      check_cluster_count(clusters_);
      clusters_.resize(known);
      if (tally_.is_past_limit()) {
        throw;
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
    if (!was_named_ && is_text_template(document, tally_)) {
      note_template(document);
    } else {
      clusters_.push_back(unreadable_input(place, error));
    }
  }

  void note_template(std::string_view document) {
    if (may_hold_cluster_secret(document)) {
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

bool has_manifest_ending(std::string_view name) {
  return name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json");
}

class Gatherer {
 public:
  Gatherer(const Deadline& deadline, Inputs& inputs) : deadline_(deadline), inputs_(inputs) {}

  void gather(const std::string& path) {
    if (path != "-" && is_folder(path)) {
      gather_folder(path, 0);
    } else {
      gather_file(path, true);
    }
  }

 private:
  // Links and overlapping arguments may lead to one place many times, or in a loop.
  bool is_new(const std::string& path) {
    const std::string real = real_path(path);
    return real.empty() || seen_.insert(real).second;
  }

  void gather_file(const std::string& path, bool was_named) {
    if (!is_new(path)) {
      return;
    }
    std::vector<Cluster>& clusters = inputs_.clusters;
    const std::string file = path == "-" ? "stdin" : path;
    const std::size_t known = clusters.size();
    try {
      ManifestReader{file, was_named, clusters}.read(read_manifests(path, deadline_.renewed()));
    } catch (const Error& error) {
      clusters.push_back(unreadable_input(file, error));
    }
    check_cluster_count(clusters);
    for (Cluster& cluster : std::span{clusters}.subspan(known)) {
      cluster.input = file;
      if (!was_named && !has_manifest_ending(file)) {
        add_diagnostic(cluster, Severity::kFault,
                       "kubectl and Argo CD pass over a file whose ending has capital letters",
                       "end its name with .yaml, .yml or .json");
      }
    }
    inputs_.passed_over += clusters.size() == known ? 1U : 0U;
  }

  std::vector<std::string> names_in(const std::string& folder, std::size_t depth) {
    if (const auto listed = may_list(folder); !listed) {
      const Error error{Diagnostic{
          .code = Exit::kInvalid,
          .message = fmt::format("cannot list the folder {}: {}", folder, listed.reason())}};
      inputs_.clusters.push_back(unreadable_input(folder, error));
      return {};
    }
    std::vector<std::string> names = list_folder(folder);
    names_seen_ += names.size();
    if (depth > kNestingLimit || names_seen_ > kMostNamesInFolders) {
      fail(
          {.code = Exit::kInvalid,
           .message = fmt::format("the search passes the limit of {} names or {} levels of folders",
                                  kMostNamesInFolders, kNestingLimit),
           .origin = folder,
           .help = "name only the folders that hold cluster Secrets"});
    }
    std::erase(names, ".git");
    std::ranges::sort(names);
    return names;
  }

  // Hidden names count, as they do for kubectl. So does a link that leads nowhere, but no pipe.
  void gather_folder(const std::string& folder, std::size_t depth) {
    if (!is_new(folder)) {
      return;
    }
    for (const std::string& name : names_in(folder, depth)) {
      const std::string path = in_folder(trim_end(folder, "/"), name);
      const FileStatus::Type type = k8s_auth::status_of(path).type;
      if (type == FileStatus::Type::kFolder) {
        gather_folder(path, depth + 1);
      } else if (has_manifest_ending(to_lower(name)) && type != FileStatus::Type::kOther) {
        gather_file(path, false);
      }
    }
  }

  const Deadline& deadline_;
  Inputs& inputs_;
  std::set<std::string> seen_;
  std::size_t names_seen_ = 0;
};

}  // namespace

Cluster unreadable_input(const std::string& place, const Error& error) {
  return {.name = place, .place = place, .diagnostics = error.faults(), .unreadable = true};
}

void gather_paths(std::span<const std::string> paths, const Deadline& deadline, Inputs& inputs) {
  Gatherer gatherer{deadline, inputs};
  for (const std::string& path : paths) {
    gatherer.gather(path);
  }
}

}  // namespace k8s_auth::doctor
