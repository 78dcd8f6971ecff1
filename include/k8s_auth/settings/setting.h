#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace k8s_auth {

enum class Kind {
  kId,        // trimmed; a placeholder is refused
  kUrl,       // as kId, and shown without user info and query
  kPath,      // trimmed; a placeholder is refused unless the path exists
  kPaths,     // as kPath, and the flag may be repeated
  kText,      // shown, and taken as it is
  kTexts,     // as kText, and the flag may be repeated
  kSecret,    // never shown, never altered
  kSwitch,    // a bare flag, or a boolean
  kLevel,     // a bare flag, or a number
  kDuration,  // Go's form
};

// A setting's one declaration. Flags, help, completions, `doctor` and the docs come from it.
struct Setting {
  std::string_view flag;                        // without dashes; empty when it has none
  std::array<std::string_view, 4> variables{};  // strongest first
  std::string_view help;
  std::string_view group;  // its heading in --help; empty for an everyday flag
  Kind kind = Kind::kId;
  std::string_view fallback;
  std::string_view choices;  // "a|b|c": any other value is refused

  // What the value lacks, as in "must be an https URL". Empty when it is fine.
  std::string_view (*check)(std::string_view value) = nullptr;

  std::string_view remedy;  // where a missing value usually comes from

  // For a credential: the setting that names its receiver. If both are set in one place, the
  // credential goes to no other host. The clouds' settings have none, as with the peers.
  const Setting* goes_to = nullptr;

  char letter = 0;
  std::string_view flag_alias;
  bool operator_only = false;        // a Secret or kubeconfig cannot supply it
  bool variables_beat_flag = false;  // kubelogin's order
  bool empty_is_unset = false;       // an empty variable gives way to its weaker aliases
  bool per_cluster = false;          // no one value in a pod could serve all its clusters

  [[nodiscard]] constexpr bool is_verbatim() const {
    return kind == Kind::kSecret || kind == Kind::kText || kind == Kind::kTexts;
  }
  [[nodiscard]] constexpr bool is_path() const {
    return kind == Kind::kPath || kind == Kind::kPaths;
  }
  [[nodiscard]] constexpr bool takes_value() const {
    return kind != Kind::kSwitch && kind != Kind::kLevel;
  }
  [[nodiscard]] constexpr bool repeats() const {
    return kind == Kind::kPaths || kind == Kind::kTexts;
  }

  // The flag's name, or else the first variable's.
  [[nodiscard]] constexpr std::string_view name() const {
    return flag.empty() ? variables[0] : flag;
  }
};

using SettingTable = std::span<const Setting* const>;
using SettingList = std::vector<const Setting*>;

// Appends the settings whose names `list` lacks.
void append_settings(SettingList& list, SettingTable more);

// `value` as it may be shown.
std::string shown_value(const Setting& setting, std::string_view value);

// Checks for `Setting::check`.
std::string_view check_https_url(std::string_view value);
std::string_view check_http_url(std::string_view value);  // either scheme
std::string_view check_positive_duration(std::string_view value);
std::string_view check_object_name(std::string_view value);
std::string_view check_variable_name(std::string_view value);

}  // namespace k8s_auth
