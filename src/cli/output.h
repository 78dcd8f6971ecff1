#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/login/attempt.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::cli {

// Where and how a token is handed over.
struct Output {
  std::string format;
  std::string file;
  std::string env_name;
  std::string api_version;  // set when the output is, or includes, an ExecCredential
  bool mask = false;
};

// Under a Kubernetes client, the variables are ignored: one left in a job's environment must not
// break every kubectl in it.
void ignore_output_variables(SettingsReader& settings);

// Faults are noted in `settings`.
Output read_output(SettingsReader& settings, const Cluster* cluster);

void deliver(const Output& output, const Grant& grant, std::string_view provider,
             SettingsReader& settings);

// For --dry-run, which needs no token.
void rehearse_delivery(const Output& output, SettingsReader& settings);

// These write the file of --output-file, so that nothing else in it is lost. Each obeys --dry-run.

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
