#include "k8s_auth/settings/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "k8s_auth/log/log.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth {
namespace {

void add_once(std::vector<Diagnostic>& diagnostics, Diagnostic diagnostic) {
  if (std::ranges::count(diagnostics, diagnostic.message, &Diagnostic::message) == 0) {
    diagnostics.push_back(std::move(diagnostic));
  }
}

bool holds_only_certificates(std::string_view text) {
  return trim(text).starts_with("-----BEGIN CERTIFICATE-----") && !contains(text, "PRIVATE KEY");
}

}  // namespace

void FileAccess::check_permission(const FileRole& role) const {
  if (refuses_) {
    fail({.code = Exit::kCredentialFile, .message = std::string{role.name} + " was not opened"});
  }
}

std::string FileAccess::read_file(const std::string& path, const FileRole& role) const {
  screen(path, "");  // a path alone can be refused, also under --lint
  check_permission(role);
  std::string text = k8s_auth::read_file(path, role, *deadline_);
  screen(path, text);
  return text;
}

std::string FileAccess::read_text_input(const std::string& path, const FileRole& role) const {
  check_permission(role);
  return k8s_auth::read_text_input(path, role, *deadline_);
}

std::optional<std::string> FileAccess::read_if_present(const std::string& path) const {
  return refuses_ ? std::nullopt : k8s_auth::read_if_present(path);
}

std::optional<std::string> FileAccess::read_bytes_if_present(const std::string& path) const {
  return refuses_ ? std::nullopt : k8s_auth::read_bytes_if_present(path);
}

std::vector<std::string> FileAccess::list_folder(const std::string& path) const {
  return refuses_ ? std::vector<std::string>{} : k8s_auth::list_folder(path);
}

bool FileAccess::has(const std::string& path) const { return !refuses_ && path_exists(path); }

bool FileAccess::lacks(const std::string& path) const { return !refuses_ && !path_exists(path); }

bool FileAccess::is_empty(const std::string& path) const {
  const FileStatus status = refuses_ ? FileStatus{} : status_of(path);
  return status.is_regular() && status.size == 0;
}

Value SettingsReader::observe(const Setting& declared) {
  const Setting& setting = in_force(declared);
  const std::vector<Value> found = candidates(setting);
  Value value = found.empty() ? Value{} : found.front();
  const auto hidden = std::span{found}.subspan(found.empty() ? 0 : 1);
  const auto flag = std::ranges::find_if(hidden, &Value::is_flag);
  if (flag != hidden.end() && !value.is_flag() && flag->text != value.text) {
    warn({.message = fmt::format("{} overrides {}, which differs", value.source, flag->source),
          .setting = std::string{setting.name()},
          .origin = value.origin,
          .help = "as in kubelogin, variables beat flags; unset it, or pass "
                  "--disable-environment-override"});
  }
  if (value && setting.kind == Kind::kSecret && !value.is_in_stanza) {
    note_local_secret(value.source);
  }
  if (!value && !setting.fallback.empty()) {
    value = {.text = std::string{setting.fallback}, .origin = "default"};
    record(setting, value, found);
  } else {
    record(setting, value, hidden);
  }
  return value;
}

Value SettingsReader::get(const Setting& declared) {
  Value value = observe(declared);
  if (value.source.empty() || !value) {
    return value;
  }
  const Setting& setting = in_force(declared);
  if (setting.kind == Kind::kSecret) {
    inspect_secret(value.origin, Secret{value.text}.reveal());
    try {
      files_.screen(value.source, value.text);
    } catch (Error& error) {
      reject(setting, value, error.first());
    }
  }
  if (auto fault = find_fault(setting, value, files_)) {
    reject(setting, value, *std::move(fault));
  }
  return value;
}

Value SettingsReader::require(const Setting& setting) {
  Value value = get(setting);
  if (!value) {
    reject(setting, value, describe_missing(in_force(setting), value, layers()));
  }
  return value;
}

bool SettingsReader::is_on(const Setting& setting) {
  const std::string text = get(setting).text;
  return parse_switch(text).value_or(parse_integer(text) > 0);
}

Milliseconds SettingsReader::duration(const Setting& setting) {
  return std::max(Milliseconds{0}, parse_duration(get(setting).text).value_or(Milliseconds{0}));
}

std::optional<std::string> SettingsReader::read_file(const Setting& setting, const Value& path,
                                                     std::string_view role) {
  if (!path || fault_of(setting) != nullptr) {
    return std::nullopt;
  }
  try {
    if (std::string text = files_.read_file(path.text, {role}); !trim(text).empty()) {
      if (!holds_only_certificates(text)) {
        note_local_secret(path.text);
      }
      return text;
    }
    reject(setting, path,
           {.code = Exit::kCredentialFile,
            .message = fmt::format("{} {} is empty", role, path.text),
            .help = "check whatever writes it, and that it has finished"});
  } catch (Error& error) {
    reject(setting, path, error.first());
  }
  return std::nullopt;
}

std::optional<std::string> SettingsReader::read_trimmed(const Setting& setting, const Value& path,
                                                        std::string_view role) {
  const auto bytes = read_file(setting, path, role);
  return bytes ? std::optional{std::string{trim(decode_text(*bytes))}} : std::nullopt;
}

std::optional<Secret> SettingsReader::read_password(const Setting& setting, const Value& path,
                                                    std::string_view role) {
  const auto bytes = read_file(setting, path, role);
  if (!bytes) {
    return std::nullopt;
  }
  Secret password{std::string{without_final_newline(decode_text(*bytes))}};
  inspect_secret(path.text, password.reveal());
  return password;
}

void SettingsReader::record(const Setting& setting, const Value& value,
                            std::span<const Value> hidden) {
  const auto shown = [&setting](const Value& one) {
    return Value{shown_value(setting, one.text), one.origin, one.source};
  };
  Reading reading{.name = std::string{setting.name()}, .value = shown(value)};
  std::transform(hidden.begin(), hidden.end(), std::back_inserter(reading.hidden), shown);
  const auto known = std::ranges::find(readings_, reading.name, &Reading::name);
  if (known != readings_.end()) {
    *known = std::move(reading);
    return;
  }
  if (!value.origin.empty()) {
    log::debug("{} = \"{}\" ({})", reading.name, reading.value.text, value.origin);
  }
  readings_.push_back(std::move(reading));
}

void SettingsReader::note_local_secret(const std::string& place) {
  if (std::ranges::count(local_secrets_, place) == 0) {
    local_secrets_.push_back(place);
  }
}

void SettingsReader::inspect_secret(std::string_view place, std::string_view secret) {
  const auto placeholder = find_placeholder(secret);
  if (placeholder || trim(secret) != secret) {
    const Placeholder oddity =
        placeholder.value_or(Placeholder{"a value with a stray space or line break at one end"});
    add_once(hints_, as_warning({.message = fmt::format("the secret from {} looks like {}", place,
                                                        oddity.description),
                                 .topic = oddity.topic}));
  }
}

void SettingsReader::reject(const Setting& setting, const Value& value, Diagnostic fault) {
  if (fault_of(setting) == nullptr) {
    fault.setting = setting.name();
    fault.origin = fault.origin.empty() ? value.origin : fault.origin;
    note_fault(std::move(fault));
  }
}

void SettingsReader::note_fault(Diagnostic fault) { faults_.push_back(std::move(fault)); }

Diagnostic* SettingsReader::fault_of(const Setting& setting) {
  const auto fault = std::ranges::find(faults_, setting.name(), &Diagnostic::setting);
  return fault == faults_.end() ? nullptr : &*fault;
}

void SettingsReader::raise_faults() const {
  if (!faults_.empty()) {
    throw Error{faults_};
  }
}

void SettingsReader::tolerate(Diagnostic diagnostic) { add_once(warnings_, std::move(diagnostic)); }

std::vector<Diagnostic> SettingsReader::take_warnings() { return std::exchange(warnings_, {}); }

}  // namespace k8s_auth
