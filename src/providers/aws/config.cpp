#include "providers/aws/config.h"

#include <fmt/core.h>

#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/util/text.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {

bool is_path(std::string_view profile_name) {
  return is_absolute(profile_name) || profile_name.starts_with("~/") ||
         profile_name.starts_with("./");
}

bool ignores(SettingsReader& settings, const Setting& setting, const Value& value) {
  auto fault = find_fault(setting, value, settings.files());
  if (fault) {
    fault->message += ", so it is ignored";
    fault->origin = value.origin;
    settings.warn(*fault);
  }
  return fault.has_value();
}

const Property* SectionRef::find(std::string_view key) const {
  if (properties == nullptr) {
    return nullptr;
  }
  const auto found = properties->find(key);
  return found == properties->end() ? nullptr : &found->second;
}

bool SectionRef::has(std::string_view key) const {
  const Property* property = find(key);
  return property != nullptr && !property->text.empty();
}

Config::Config(SettingsReader& settings) : settings_(&settings) {
  Setting profile = kProfile;
  if (const Value name = settings.peek(kProfile); !name && name.is_flag()) {
    profile.flag = {};  // an empty flag does not hide the variables
  }
  profile_name_ = settings.observe(profile);
  config_file_ = load(kConfigFile, "config");
  credentials_file_ = load(kCredentialsFile, "credentials");
  profiles_ = parse_profiles(config_file_.bytes, credentials_file_.bytes);
  if (!chosen_profile().exists() && !is_path(profile_name_.text)) {
    settings.get(profile);  // only now is a name that looks like a placeholder a fault
  }
}

// As in the SDK, a file that cannot be read counts as empty.
Config::File Config::load(const Setting& setting, std::string_view name) {
  const Value chosen = settings_->observe(setting);
  if (chosen && ignores(*settings_, setting, chosen)) {
    return {.path = fmt::format("the {} file", name), .state = "missing"};
  }
  File file{.path =
                chosen ? chosen.text : in_folder(settings_->home(), fmt::format(".aws/{}", name))};
  if (settings_->files().lacks(file.path)) {
    file.state = "missing";
    return file;
  }
  try {
    file.bytes =
        settings_->files().read_file(file.path, {.name = fmt::format("the AWS {} file", name)});
  } catch (Error& error) {
    if (error.code() != Exit::kCredentialFile) {
      throw;
    }
    // A container's home is often another user's, with no AWS files in it.
    if (chosen) {
      settings_->tolerate(error.first());
    }
    file.state = "unreadable";
  }
  return file;
}

Config Config::as_older_sdk() const {
  const bool loads_config = is_switched_on(*settings_, kLoadConfig);
  Config older = *this;
  older.profiles_ = parse_older_profiles(config_file_.bytes, credentials_file_.bytes, loads_config);
  if (!loads_config && profile_name_.source == "AWS_DEFAULT_PROFILE") {
    older.profile_name_ = {};
  }
  return older;
}

SectionRef Config::chosen_profile() const {
  return section("profile", profile_name_ ? profile_name_.text : "default");
}

SectionRef Config::section(std::string_view type, std::string_view name) const {
  SectionRef result{.name = std::string{name}, .heading = fmt::format("{} {}", type, name)};
  if (const auto found = profiles_.sections.find(result.heading);
      found != profiles_.sections.end()) {
    result.properties = &found->second;
  }
  return result;
}

Value Config::raw(const SectionRef& section, std::string_view key) const {
  const Property* property = section.find(key);
  if (property == nullptr) {
    return {};
  }
  const File& file = property->file == ProfileFile::kConfig ? config_file_ : credentials_file_;
  return {.text = property->text,
          .origin = fmt::format("{} ({}:{})", section.heading, file.path, property->line),
          .source = std::string{key}};
}

Value Config::read(const SectionRef& section, std::string_view key, Check check) {
  Value value = raw(section, key);
  if (contains(value.text, "\n")) {
    refuse(value, "runs on into an indented line", "remove or complete the line below it");
  }
  if (const auto placeholder = find_placeholder(value.text)) {
    refuse(value, fmt::format("is {}", placeholder->description), std::string{placeholder->remedy});
  }
  if (value && check != nullptr && !check(value.text).empty()) {
    refuse(value, check(value.text));
  }
  return value;
}

Value Config::require(const SectionRef& section, std::string_view key, Check check) {
  Value value = read(section, key, check);
  if (!value) {
    refuse({.code = Exit::kMissing,
            .message = fmt::format("{} has no {}", section.heading, key),
            .setting = std::string{key},
            .notes = {describe_files()}});
  }
  return value;
}

Value Config::get(const Setting& setting, std::string_view key) {
  const Value value = settings_->get(setting);
  return value ? value : read(chosen_profile(), key, setting.check);
}

bool Config::is_on(const Setting& setting, std::string_view key) {
  Value value = setting.check != nullptr ? settings_->get(setting) : settings_->observe(setting);
  if (!value && !key.empty()) {
    value = raw(chosen_profile(), key);
  }
  if (value && !check_true_or_false(value.text).empty() &&
      settings_->fault_of(setting) == nullptr) {
    settings_->warn({.message = value.source + " is neither true nor false, and counts as false",
                     .origin = value.origin});
  }
  return equals_ignoring_case(value.text, "true");
}

std::vector<std::string_view> Config::profile_names() const {
  std::vector<std::string_view> known;
  for (const auto& entry : profiles_.sections) {
    if (const std::string_view heading = entry.first; heading.starts_with("profile ")) {
      known.push_back(heading.substr(heading.find(' ') + 1));
    }
  }
  return known;
}

Diagnostic Config::unknown_profile(const Value& name) const {
  const std::vector<std::string_view> known = profile_names();
  Diagnostic fault{.code = Exit::kInvalid,
                   .message = fmt::format("there is no AWS profile \"{}\"", name.text),
                   .setting = name.source,
                   .origin = name.origin,
                   .notes = {describe_files()},
                   .help =
                       "correct the name, or mount the file that has the profile and name it "
                       "in AWS_CONFIG_FILE or AWS_SHARED_CREDENTIALS_FILE"};
  if (profiles_.misplaced.contains(name.text)) {
    fault.help = fmt::format(
        "its heading must be [profile {0}] in the config file, and [{0}] in the credentials file",
        name.text);
  } else if (has_folder(name.text)) {
    fault.help = "a profile is a name, not a path: put the path in AWS_SHARED_CREDENTIALS_FILE";
  } else if (const auto meant = likely_meant(name.text, known)) {
    fault.help = fmt::format("did you mean \"{}\"?", *meant);
  }
  return fault;
}

std::string Config::describe_files() const {
  const auto describe = [](const File& file) {
    return file.state.empty() ? file.path : fmt::format("{} ({})", file.path, file.state);
  };
  return fmt::format("looked in {} and {}", describe(config_file_), describe(credentials_file_));
}

void Config::refuse(Diagnostic fault) {
  settings_->note_fault(fault);
  settings_->raise_faults();
  fail(std::move(fault));
}

void Config::refuse(const Value& value, std::string_view flaw, std::string help) {
  refuse({.code = Exit::kInvalid,
          .message = fmt::format("{} {}", value.source, flaw),
          .setting = value.source,
          .origin = value.origin,
          .help = std::move(help)});
}

}  // namespace k8s_auth::aws
