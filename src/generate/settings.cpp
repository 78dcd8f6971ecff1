#include "k8s_auth/generate/settings.h"

#include <algorithm>

#include "generate/writers.h"
#include "k8s_auth/doctor/checks/expiry.h"
#include "k8s_auth/doctor/checks/program.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/os/user_file.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::generate {
namespace {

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
      // Here --certificate-authority is the cluster's, whatever it means to a login.
      if (setting_for_flag(kEntrySettings, setting->flag_alias) != nullptr) {
        flags.back().flag_alias = {};
      }
    }
  }
  return flags;
}

}  // namespace

std::string_view check_api_server(std::string_view value) {
  const auto url = parse_url(value);
  const bool fits = url && url->scheme == "https" && url->user_info.empty();
  return fits ? "" : "must be an https URL with no user name";
}

std::string_view check_namespaces(std::string_view value) {
  const auto fits = [](std::string_view each) { return check_namespace(trim(each)).empty(); };
  return std::ranges::all_of(split(value, ','), fits) ? ""
                                                      : "must be namespaces, separated by commas";
}

std::string_view check_label(std::string_view value) {
  const auto parts = split(value, '=');
  const bool fits =
      parts.size() == 2 && check_label_key(parts[0]).empty() && check_label_value(parts[1]).empty();
  return fits ? "" : "must be KEY=VALUE, each of at most 63 letters, digits, -, _ and .";
}

std::string_view check_annotation(std::string_view value) {
  const std::string_view key = value.substr(0, value.find('='));
  if (key == value || !check_label_key(to_lower(key)).empty()) {
    return "must be KEY=VALUE, with a KEY of at most 63 letters, digits, -, _ and ., after an "
           "optional DOMAIN/";
  }
  return key != doctor::kExpiryAnnotation ||
                 doctor::parse_stated_expiry(value.substr(key.size() + 1))
             ? ""
             : "must give the secret's expiry as 2027-03-01 or as 2027-03-01T12:00:00Z";
}

std::string_view check_shard(std::string_view value) {
  return parse_integer(value) >= 0 ? "" : "must be a whole number, from 0";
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

// Argo CD's own plugin has our name too.
std::string own_command(const Settings& settings) {
  std::string path = real_path(running_binary());
  // A name outlasts an upgrade, which a package manager may put in another folder.
  for (const std::string_view name : {kExecCommand.fallback, kKubectlPluginName}) {
    if (path.empty() ||
        is_same_file(doctor::look_up_program(std::string{name}, settings).path, path)) {
      return std::string{name};
    }
  }
  return path;
}

}  // namespace k8s_auth::generate
