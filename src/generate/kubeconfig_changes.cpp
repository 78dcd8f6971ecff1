#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/data/yaml_editor.h"
#include "k8s_auth/generate/edited_kubeconfig.h"
#include "k8s_auth/kube/field_types.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/providers/common/stanza.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"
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

}  // namespace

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

}  // namespace k8s_auth::generate
