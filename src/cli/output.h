#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/login/attempt.h"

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

std::string format_grant(const Output& output, const Grant& grant, std::string_view provider);
void deliver(const Output& output, const Grant& grant, std::string_view provider,
             SettingsReader& settings);

// For --dry-run, which needs no token.
void rehearse_delivery(const Output& output, SettingsReader& settings);

// Adds the settings in the query that Terraform's `external` data source writes to stdin.
void add_terraform_query(SettingsReader& settings, SettingTable known);

}  // namespace k8s_auth::cli
