#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/settings/reader.h"

// Writes the file of --output-file, so that nothing else in it is lost. Each obeys --dry-run.
namespace k8s_auth::cli {

// Replaces the file, with mode 0600. What it held is kept as a copy.
void write_manifest_file(const std::string& path, std::string_view text, SettingsReader& settings);

// The same, except that an earlier token is not worth a copy.
void write_token_file(const std::string& path, std::string_view text, SettingsReader& settings);

// Sets one variable in a file of variables, and keeps the others.
void write_variable(const std::string& path, const std::string& name, std::string_view value,
                    SettingsReader& settings);

// Whether GitHub's runner reads variables from it.
bool is_github_file(const std::string& path, const Settings& settings);

std::string export_line(std::string_view name, std::string_view value);

}  // namespace k8s_auth::cli
