#include "k8s_auth/settings/setting.h"

#include <algorithm>

#include "k8s_auth/util/text.h"
#include "k8s_auth/util/time.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {

void append_settings(SettingList& list, SettingTable more) {
  for (const Setting* setting : more) {
    if (std::none_of(list.begin(), list.end(), [name = setting->name()](const Setting* known) {
          return known->name() == name;
        })) {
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
  return url && (url->scheme == "https" || url->scheme == "http") ? ""
                                                                  : "must be an http or https URL";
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

}  // namespace k8s_auth
