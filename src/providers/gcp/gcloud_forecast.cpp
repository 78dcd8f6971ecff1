#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "k8s_auth/os/files.h"
#include "k8s_auth/util/text.h"
#include "providers/gcp/gcloud.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

// The last value of a property in INI text. Whatever this misreads, gcloud's answer shows up.
std::string property_in(std::string_view text, std::string_view section, std::string_view name) {
  std::string_view current;
  std::string_view value;
  for (const std::string_view untrimmed : split(text, '\n')) {
    const std::string_view line = trim(untrimmed);
    const std::size_t separator = line.find_first_of("=:");
    if (line.starts_with('[')) {
      current = line.substr(1, line.find(']') - 1);
    } else if (current == section && separator != std::string_view::npos &&
               equals_ignoring_case(trim(line.substr(0, separator)), name)) {
      value = trim(line.substr(separator + 1));
    }
  }
  return std::string{value};
}

// The active configuration's file.
std::string read_configuration(const std::string& folder, SettingsReader& settings) {
  const FileAccess& files = settings.files();
  std::string name = settings.observe(kSdkConfiguration).text;
  if (name.empty()) {
    name = trim(files.read_bytes_if_present(folder + "/active_config").value_or(""));
  }
  return files
      .read_bytes_if_present(
          fmt::format("{}/configurations/config_{}", folder, name.empty() ? "default" : name))
      .value_or("");
}

// The folder that holds bin/gcloud. Empty for a wrapper, which may choose another account on any
// run.
std::string installation_of(const Program& gcloud, const FileAccess& files) {
  const auto path = find_program(gcloud);
  if (!path || !contains(files.read_bytes_if_present(*path).value_or(""), "/lib/gcloud.py")) {
    return {};
  }
  std::error_code failed;
  const std::string launcher = std::filesystem::canonical(*path, failed);
  return failed ? "" : parent_folder(parent_folder(launcher));
}

// Each login writes this file, and a revoke removes it. credentials.db would not do for a key, as
// gcloud changes it whenever it prints a token.
std::string read_sign_in(const std::string& folder, const std::string& account,
                         const FileAccess& files) {
  return files
      .read_bytes_if_present(
          fmt::format("{}/legacy_credentials/{}/adc.json", folder, replace_all(account, ":", "")))
      .value_or("");
}

// Sorted, since Argo CD passes variables in any order.
CacheKey sdk_variables(const Program& gcloud) {
  std::map<std::string_view, std::string_view> by_name;
  for (const std::string_view variable : gcloud.environment) {
    if (variable.starts_with("CLOUDSDK_")) {
      by_name[variable.substr(0, variable.find('='))] = variable;
    }
  }
  CacheKey variables;
  for (const auto& [name, variable] : by_name) {
    variables.emplace_back(variable);
  }
  return variables;
}

}  // namespace

std::string GcloudChoice::identity() const {
  if (!impersonated.empty()) {
    return std::string{trim(split(impersonated, ',').back())};
  }
  return uses_file ? "" : account;
}

GcloudForecast forecast_gcloud(const Program& gcloud, const GcloudChoice& flags,
                               SettingsReader& settings) {
  const FileAccess& files = settings.files();
  const Value named = settings.observe(kSdkFolder);
  const std::string folder =
      absolute_path(named ? named.text : config_folder_in(settings.home()) + "/gcloud");
  const std::string installation = installation_of(gcloud, files);
  if (installation.empty()) {
    return {.doubt = "gcloud is a wrapper, which may choose another account on any run"};
  }
  const std::string properties =
      files.read_bytes_if_present(installation + "/properties").value_or("") + "\n" +
      read_configuration(folder, settings);
  const auto property = [&](const Value& variable, std::string_view section,
                            std::string_view name) {
    return variable.origin.empty() ? property_in(properties, section, name) : variable.text;
  };

  GcloudChoice choice = flags;
  if (choice.account.empty()) {
    choice.account = property(settings.observe(kSdkAccount), "core", "account");
  }
  if (choice.impersonated.empty()) {
    choice.impersonated =
        property(settings.observe(kSdkImpersonate), "auth", "impersonate_service_account");
  }
  choice.uses_file =
      !property(settings.peek(kSdkTokenFile), "auth", "access_token_file").empty() ||
      !property(settings.peek(kSdkCredentialsFile), "auth", "credential_file_override").empty();
  if (choice.uses_file) {
    return {.identity = choice.identity(), .doubt = "gcloud uses a file in place of an account"};
  }

  // A VM's account has no such file, and a federated one's says only where to get a token.
  const std::string sign_in = read_sign_in(folder, choice.account, files);
  if (!contains(sign_in, "\"refresh_token\"") && !contains(sign_in, "\"private_key\"")) {
    return {.identity = choice.identity(),
            .doubt = "gcloud has no sign-in or key of its own for the account"};
  }
  CacheKey key{installation, folder, properties, sign_in};
  extend(key, gcloud.arguments);
  extend(key, sdk_variables(gcloud));
  return {.identity = choice.identity(), .key = std::move(key)};
}

}  // namespace k8s_auth::gcp
