// The files that settings name.
#include <fmt/core.h>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/settings/settings.h"

namespace k8s_auth {

std::optional<std::string> Settings::read_file(const Setting& setting, const Value& path,
                                               std::string_view role) {
  if (!path || fault_of(setting) != nullptr) {
    return std::nullopt;
  }
  Diagnostic fault{.code = Exit::kCredentialFile};
  if (!may_open_files_) {
    fault.message = fmt::format("{} was not opened", role);
  } else {
    try {
      std::string bytes = k8s_auth::read_file(path.text, {role}, deadline_);
      if (!trim(decode_text(bytes)).empty()) {
        return bytes;
      }
      fault.message = fmt::format("{} {} is empty", role, path.text);
      fault.help = "check whatever writes it, and that it has finished";
    } catch (Error& error) {
      fault = std::move(error.first());
    }
  }
  reject(setting, path, std::move(fault));
  return std::nullopt;
}

std::optional<std::string> Settings::read_trimmed(const Setting& setting, const Value& path,
                                                  std::string_view role) {
  const auto bytes = read_file(setting, path, role);
  return bytes ? std::optional{std::string{trim(decode_text(*bytes))}} : std::nullopt;
}

std::optional<Secret> Settings::read_password(const Setting& setting, const Value& path,
                                              std::string_view role) {
  const auto bytes = read_file(setting, path, role);
  if (!bytes) {
    return std::nullopt;
  }
  Secret password{std::string{without_final_newline(decode_text(*bytes))}};
  suspect(setting, {.origin = path.text}, password.reveal());
  return password;
}

}  // namespace k8s_auth
