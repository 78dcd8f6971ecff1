#include "k8s_auth/generate/edited_kubeconfig.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/data/yaml_editor.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/providers/common/stanza.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::generate {
namespace {

constexpr auto kShownFields = std::to_array<std::string_view>(
    {"current-context", "cluster", "user", "namespace", "exec.command", "exec.apiVersion"});

// Only our own flags are shown, since only their declarations tell which hold a secret.
std::string shown_arguments(const Json& arguments) {
  const std::vector<std::string> words = stanza_of({{"args", arguments}}).arguments;
  const Provider* provider = words.empty() ? nullptr : find_provider(words.front());
  if (provider == nullptr) {
    return "";
  }
  const SettingList table = settings_of(provider);
  std::vector<std::string> shown{words.front()};
  for (const Assignment& flag : known_flags_in(words, table)) {
    if (const Setting* setting = setting_for_flag(table, flag.name)) {
      append_flag(shown, *setting, shown_value(*setting, flag.value));
    }
  }
  return join(shown, " ");
}

// Empty for a value that may be a secret.
std::string shown_field(const std::string& path, const Json& value) {
  if (path == "exec.args") {
    return shown_arguments(value);
  }
  if (!value.is_string()) {
    return "";
  }
  if (path == "server") {
    return printable_url(value.get<std::string>());
  }
  return std::ranges::count(kShownFields, path) > 0 ? value.get<std::string>() : "";
}

void describe_field(const std::string& subject, const std::string& path, const Json& before,
                    const Json& after, std::vector<std::string>& lines) {
  if (same_values(before, after)) {
    return;
  }
  if (!after.is_object()) {
    const std::string shown = shown_field(path, after);
    lines.push_back(fmt::format("{}{} {}{}{}", subject, after.is_null() ? "remove" : "set", path,
                                shown.empty() ? "" : " to ", shown));
    return;
  }
  const std::string prefix = path.empty() ? "" : path + ".";
  const MemberIndex former{before};
  const MemberIndex kept{after};
  for (const auto& [name, value] : after.items()) {
    if (!value.is_null()) {
      describe_field(subject, prefix + shown_name(name), former.at(name), value, lines);
    }
  }
  for (auto field = before.begin(); before.is_object() && field != before.end(); ++field) {
    if (kept.at(field.key()).is_null()) {
      describe_field(subject, prefix + shown_name(field.key()), *field, nullptr, lines);
    }
  }
}

// What differs, a line for each field. Values are shown only where they cannot be a secret.
// Commands change entries where they stand, and add new ones at the end.
std::vector<std::string> describe_changes(const Json& before, const Json& after) {
  std::vector<std::string> lines;
  for (const std::string kind : {"cluster", "user", "context"}) {
    const Json& former = array_at(before, kind + "s");
    std::size_t at = 0;
    for (const Json& entry : array_at(after, kind + "s")) {
      const bool is_new = at >= former.size();
      describe_field(fmt::format("{}{} {}: ", is_new ? "new " : "", kind, text_at(entry, "name")),
                     "", is_new ? Json{} : member(former[at], kind), member(entry, kind), lines);
      ++at;
    }
  }
  describe_field("", "current-context", member(before, "current-context"),
                 member(after, "current-context"), lines);
  return lines;
}

constexpr FileRole kEditedFile{.name = "the kubeconfig",
                               .unreadable = Exit::kInvalid,
                               .limit = kManifestLimit,
                               .keeps_encoding = true};

[[noreturn]] void refuse_to_edit(const std::string& path, std::string_view reason,
                                 std::string help = "") {
  fail({.code = Exit::kInvalid,
        .message = fmt::format("cannot change {}: {}", path, reason),
        .help = std::move(help)});
}

bool is_special_file(const std::string& path) {
  return path_exists(path) && !status_of(path).is_regular();
}

void check_replaceable(const std::string& path) {
  if (is_special_file(path)) {
    refuse_to_edit(path, "it is not a regular file", "for a stream, give - as the file");
  }
  if (const Outcome writable = may_write(path); !writable && path_exists(path)) {
    refuse_to_edit(path, writable.reason());
  }
}

void put_entry(Json& entries, const std::string& kind, const Json& entry) {
  if (!entries.is_array() && !entries.is_null()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the kubeconfig's {}s are not a list", kind),
          .help = "start each item with a dash"});
  }
  for (Json& known : entries) {
    if (member(known, "name") == member(entry, "name")) {
      // These are the user's own choices, and have no bearing on who logs in where.
      Json body = member(entry, kind);
      for (const char* kept : {"namespace", "extensions"}) {
        if (const Json& value = member(member(known, kind), kept); !value.is_null()) {
          body.emplace(kept, Json(value));
        }
      }
      known[kind] = std::move(body);
      return;
    }
  }
  entries.push_back(entry);
}

}  // namespace

EditedKubeconfig::EditedKubeconfig(std::string path, SettingsReader& settings, Absence absence)
    : path_(std::move(path)), is_dry_run_(settings.is_on(kDryRun)) {
  const Deadline& deadline = settings.files().deadline();
  if (!is_dry_run_ && path_ != "-" && !is_special_file(path_)) {
    lock_.emplace(path_, deadline);
  }
  if (absence == Absence::kFails || path_exists(path_)) {
    former_bytes_ = read_text_input(path_, kEditedFile, deadline);
  }
  const std::string text = decode_text(former_bytes_);
  KubeconfigFile file = parse_kubeconfig(text, path_);
  if (file.has_more_json) {
    refuse_to_edit(path_, "it holds several JSON objects, and kubectl reads only the first");
  }
  document_ = text.substr(0, text.size() - file.unread.size());
  unread_ = file.unread;
  original_ = content_ = std::move(file.content);
}

void EditedKubeconfig::start_as_json() {
  if (trim(document_).empty()) {
    document_ = "{}\n";
  }
}

void EditedKubeconfig::prepare() {
  if (same_values(content_, original_)) {
    return;
  }
  if (path_ != "-") {
    check_replaceable(path_);
  }
  const auto edited = edit_yaml(document_, content_, "the kubeconfig " + path_);
  if (edited) {
    new_bytes_ = encode_like(former_bytes_, *edited + unread_);
  }
  if (!edited ||
      !same_values(parse_kubeconfig(decode_text(*new_bytes_), path_).content, content_)) {
    refuse_to_edit(
        path_, "the change would disturb other values, so nothing was written",
        "if the entry defines an anchor (&name) that is used elsewhere, move that anchor");
  }
}

bool EditedKubeconfig::save() {
  if (path_ == "-" && !is_dry_run_) {
    print(new_bytes_.value_or(former_bytes_));
  }
  if (!new_bytes_) {
    return false;
  }
  std::vector<std::string> lines = describe_changes(original_, content_);
  if (path_ != "-" && !is_dry_run_) {
    if (!former_bytes_.empty()) {
      lines.push_back("the former file is kept as " + keep_copy(path_, former_bytes_));
    }
    if (gains_secret_ && make_private(path_)) {
      lines.emplace_back("the file may now hold a secret, so only its owner can read it");
    }
    if (const auto warning = rewrite_file(path_, *new_bytes_)) {
      lines.push_back(warning->message);
    }
  }
  report_change(fmt::format("{} {}:", is_dry_run_ ? "Would change" : "Changed",
                            path_ == "-" ? "the kubeconfig" : path_),
                is_dry_run_);
  for (const std::string& line : lines) {
    report_change("  " + line, is_dry_run_);
  }
  return true;
}

void report_change(std::string_view line, bool is_dry_run) {
  if (is_dry_run) {
    print(without_runner_commands(escape_controls(line)) + "\n");
  } else {
    log::tell(line);
  }
}

void add_to_kubeconfig(const std::string& path, const Json& kubeconfig, SettingsReader& settings) {
  check_replaceable(path);
  if (!settings.is_on(kDryRun)) {
    make_folders(parent_folder(path));
  }
  EditedKubeconfig file{path, settings, EditedKubeconfig::Absence::kIsEmpty};
  for (const auto& [key, value] : kubeconfig.items()) {
    if (value.is_array()) {
      put_entry(file.content()[key], key.substr(0, key.size() - 1), value.at(0));
    } else {
      file.content()[key] = value;
    }
  }
  if (settings.get(kFormat).text == "json") {
    file.start_as_json();
  }
  if (settings.is_on(kIncludeSecrets)) {
    file.gains_secret();
  }
  file.prepare();
  if (!file.save()) {
    report_change(path + " has these entries already.", settings.is_on(kDryRun));
  }
}

}  // namespace k8s_auth::generate
