#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/settings/setting.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/time.h"
#include "k8s_auth/util/unicode.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

std::optional<Placeholder> placeholder_in(const Setting& setting, const std::string& text,
                                          const FileAccess& files) {
  if (setting.is_verbatim()) {
    return std::nullopt;
  }
  // A URL's password and query may hold anything.
  const auto placeholder = find_placeholder(shown_value(setting, text));
  return placeholder && setting.is_path() && files.has(text) ? std::nullopt : placeholder;
}

std::string unmet_requirement(const Setting& setting, const std::string& text,
                              const FileAccess& files) {
  if (setting.kind == Kind::kSwitch && !parse_switch(text)) {
    return "must be true or false";
  }
  if (setting.kind == Kind::kLevel && !parse_integer(text) && !parse_switch(text)) {
    return "must be a number";
  }
  if (setting.kind == Kind::kDuration && !(parse_duration(text) >= Milliseconds{0})) {
    return "must be a duration with a unit, such as 20s or 1m30s";
  }
  if (!setting.choices.empty() && std::ranges::count(split(setting.choices, '|'), text) == 0) {
    return "must be one of " + replace_all(setting.choices, "|", ", ");
  }
  if (const auto lack = setting.check != nullptr ? setting.check(text) : ""; !lack.empty()) {
    return std::string{lack};
  }
  if (setting.is_path() && shown_value(setting, text) != text && !(files.has(text))) {
    return "must be the path of a file, not its content";
  }
  if ((setting.kind == Kind::kId || setting.kind == Kind::kUrl || setting.is_path()) &&
      (contains(text, {"\0", 1}) || (!setting.is_path() && escape_controls(text) != text))) {
    return "must hold no line break or invisible character";
  }
  return "";
}

std::string remedy_for(const Setting& setting, const Value& value) {
  if (const auto meant = likely_meant(value.text, split(setting.choices, '|'));
      meant && !meant->empty()) {
    return fmt::format("did you mean {}?", *meant);
  }
  if (!setting.remedy.empty()) {
    return std::string{setting.remedy};
  }
  return value.is_flag() ? "correct the flag's value" : "correct it where it is set";
}

// The setting as messages name it: the variable or flag that supplied it, or else its first.
std::string setting_label(const Setting& setting, const Value& value) {
  if (!value.source.empty()) {
    return value.source;
  }
  return setting.variables[0].empty() ? "--" + std::string{setting.flag}
                                      : std::string{setting.variables[0]};
}

}  // namespace

void append_settings(SettingList& list, SettingTable more) {
  for (const Setting* setting : more) {
    if (std::ranges::find(list, setting->name(), &Setting::name) == list.end()) {
      list.push_back(setting);
    }
  }
}

std::string shown_value(const Setting& setting, std::string_view value) {
  constexpr std::size_t kLongestShown = 1024;
  if (value.empty()) {
    return "";
  }
  if (setting.kind == Kind::kSecret) {
    return "[secret]";
  }
  // People paste a token or a key where its path or an id belongs, also after `file:` or `env:`.
  const auto is_pasted = [](std::string_view text) {
    return (text.starts_with("eyJ") && text.size() > 30) ||
           (text.starts_with('{') && contains(text, "\":"));
  };
  if (value.size() > kLongestShown || contains(value, "-----BEGIN") || is_pasted(trim(value)) ||
      is_pasted(trim(value.substr(value.find(':') + 1))) ||
      is_pasted(value.substr(value.rfind('/') + 1))) {
    return "[not shown: it looks like a credential]";
  }
  return setting.kind == Kind::kUrl ? printable_url(value) : std::string{value};
}

std::string_view check_https_url(std::string_view value) {
  const auto url = parse_url(value);
  return url && url->scheme == "https" ? "" : "must be an https URL";
}

std::string_view check_http_url(std::string_view value) {
  const auto url = parse_url(value);
  return url && is_one_of(url->scheme, {"https", "http"}) ? "" : "must be an http or https URL";
}

std::string_view check_positive_duration(std::string_view value) {
  return parse_duration(value) > Milliseconds{0} ? "" : "must be longer than zero";
}

// Names go into a URL's path, where `..` would lead to another resource.
std::string_view check_object_name(std::string_view value) {
  const bool fits = !value.empty() && is_alphanumeric(value.front()) && is_made_of(value, "-.");
  return fits ? "" : "must be a Kubernetes name: letters, digits, - and .";
}

std::string_view check_variable_name(std::string_view value) {
  return !value.empty() && !is_digit(value[0]) && is_made_of(value, "_")
             ? ""
             : "must be letters, digits and _, and not start with a digit";
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string lower = to_lower(text);
  if (is_one_of(lower, {"yes", "on", "no", "off"})) {
    return lower == "yes" || lower == "on";
  }
  return parse_boolean(lower);
}

std::optional<Diagnostic> find_fault(const Setting& setting, const Value& value,
                                     const FileAccess& files) {
  if (const auto placeholder = placeholder_in(setting, value.text, files)) {
    return Diagnostic{
        .code = Exit::kInvalid,
        .message = fmt::format("{} is \"{}\", {}", setting_label(setting, value),
                               shown_value(setting, value.text), placeholder->description),
        .help = std::string{placeholder->remedy},
        .topic = placeholder->topic};
  }
  const std::string requirement = unmet_requirement(setting, value.text, files);
  if (requirement.empty()) {
    return std::nullopt;
  }
  return Diagnostic{.code = Exit::kInvalid,
                    .message = fmt::format("{} {}, and is \"{}\"", setting_label(setting, value),
                                           requirement, shown_value(setting, value.text)),
                    .help = remedy_for(setting, value)};
}

Diagnostic describe_missing(const Setting& setting, const Value& value,
                            const std::vector<Layer>& layers) {
  std::vector<std::string> ways;
  if (!setting.variables[0].empty()) {
    ways.push_back(fmt::format("set {}", setting.variables[0]));
  }
  if (!setting.flag.empty()) {
    ways.push_back(fmt::format("pass --{}", setting.flag));
  }
  Diagnostic fault{.code = Exit::kMissing,
                   .message = setting_label(setting, value) + " is not set",
                   .help = join(ways, " or ")};
  if (!value.origin.empty()) {
    fault.message = setting_label(setting, value) + " is empty";
    fault.help =
        "give it a value there, or remove it: the empty value here overrides any other, such as "
        "the pod's";
    return fault;
  }
  if (!setting.remedy.empty()) {
    fault.help += fmt::format("; {}", setting.remedy);
  }
  for (const Layer& layer : layers) {
    for (const Assignment& assignment : layer.assignments) {
      if (!layer.holds_flags() && !setting.variables[0].empty() &&
          likely_meant(assignment.name, std::span{setting.variables}.first(1))) {
        fault.notes.push_back(layer.origin_of(assignment) + " may be a misspelling of it");
      }
    }
  }
  return fault;
}

}  // namespace k8s_auth
