#include "k8s_auth/generate/settings.h"

#include <algorithm>

#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/generate/stanza_login.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth::generate {
namespace {

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestName = 253;

bool is_word(std::string_view text, std::string_view inner_characters) {
  return !text.empty() && text.size() <= kLongestLabel && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && is_made_of(text, inner_characters);
}

bool is_dns_label(std::string_view text) { return is_word(text, "-") && to_lower(text) == text; }

bool is_dns_name(std::string_view text) {
  return text.size() <= kLongestName && std::ranges::all_of(split(text, '.'), is_dns_label);
}

bool is_label_key(std::string_view key) {
  const auto parts = split(key, '/');
  return is_word(parts.back(), "-_.") &&
         (parts.size() == 1 || (parts.size() == 2 && is_dns_name(parts.front())));
}

std::vector<Setting> declare_login_flags() {
  SettingList declared;
  for (const Provider* cloud : clouds()) {
    append_settings(declared, stanza_settings(*cloud));
  }
  std::vector<Setting> flags;
  for (const Setting* setting : declared) {
    if (!setting->flag.empty()) {
      flags.push_back(*setting);
      flags.back().variables = {};
    }
  }
  return flags;
}

}  // namespace

std::string_view check_api_server(std::string_view value) {
  const auto url = parse_url(value);
  const bool fits = url && url->scheme == "https" && url->user_info.empty() && url->query.empty();
  return fits ? "" : "must be an https URL with no user name and no query";
}

std::string_view check_namespace(std::string_view value) {
  return is_dns_label(value) ? "" : "must be a namespace: lower-case letters, digits and -";
}

std::string_view check_namespaces(std::string_view value) {
  const auto fits = [](std::string_view each) { return is_dns_label(trim(each)); };
  return std::ranges::all_of(split(value, ','), fits) ? ""
                                                      : "must be namespaces, separated by commas";
}

std::string_view check_resource_name(std::string_view value) {
  return is_dns_name(value) ? "" : "must be a Kubernetes name: lower-case letters, digits, - and .";
}

std::string_view check_label(std::string_view value) {
  const auto parts = split(value, '=');
  const bool fits =
      parts.size() == 2 && is_label_key(parts[0]) && (parts[1].empty() || is_word(parts[1], "-_."));
  return fits ? "" : "must be KEY=VALUE, each of at most 63 letters, digits, -, _ and .";
}

SettingList login_flags() {
  static const std::vector<Setting> flags = declare_login_flags();
  SettingList list;
  for (const Setting& flag : flags) {
    list.push_back(&flag);
  }
  return list;
}

SettingList generate_settings() {
  SettingList settings{kEntrySettings.begin(), kEntrySettings.end()};
  append_settings(settings, kSecretOnlySettings);
  append_settings(settings, login_flags());
  return settings;
}

}  // namespace k8s_auth::generate
