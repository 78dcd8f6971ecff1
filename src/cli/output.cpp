#include "cli/output.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/data/json.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

std::string wanted_api_version(SettingsReader& settings, const Cluster* cluster) {
  const ExecInfo info = read_exec_info(settings);
  if (!info.present && cluster != nullptr && cluster->exec &&
      cluster->exec->api_version == kExecApiV1) {
    return std::string{kExecApiV1};
  }
  if (info.malformed || !(info.api_version.empty() || info.api_version == kExecApiV1 ||
                          info.api_version == kExecApiV1Beta1)) {
    settings.note_fault(
        {.code = Exit::kInvalid,
         .message = info.malformed
                        ? "KUBERNETES_EXEC_INFO is not a JSON object"
                        : fmt::format("KUBERNETES_EXEC_INFO asks for the unknown version \"{}\"",
                                      quote_outside(info.api_version)),
         .setting = "KUBERNETES_EXEC_INFO",
         .help =
             fmt::format("set the stanza's apiVersion to {} or {}", kExecApiV1Beta1, kExecApiV1)});
  }
  return info.api_version.empty() ? std::string{kExecApiV1Beta1} : info.api_version;
}

// Both runners read their commands from stderr too, which leaves stdout to the token.
void register_mask(const Secret& token, SettingsReader& settings) {
  const auto escaped = [&token](std::string_view percent) {
    return replace_all(replace_all(replace_all(token.reveal(), "%", percent), "\r", "%0D"), "\n",
                       "%0A");
  };
  if (settings.process_variable("GITHUB_ACTIONS") == "true") {
    write_all(kStderr, "::add-mask::" + escaped("%25") + "\n");
  } else if (!settings.process_variable("TF_BUILD").empty()) {
    write_all(kStderr, "##vso[task.setsecret]" + escaped("%AZP25") + "\n");
  } else {
    settings.warn(
        {.message = "--mask has no effect: this is neither GitHub Actions nor Azure Pipelines",
         .help = "in a container, pass GITHUB_ACTIONS or TF_BUILD on"});
  }
}

std::string format_grant(const Output& output, const Grant& grant, std::string_view provider) {
  const std::string& token = grant.token.bearer().reveal();
  const std::string expiry = format_time(grant.token.expires_at);
  if (output.format == "token") {
    return token + "\n";
  }
  if (output.format == "env") {
    return export_line(output.env_name, token);
  }
  Json object = Json::object();
  if (!output.api_version.empty()) {
    object = {{"kind", "ExecCredential"},
              {"apiVersion", output.api_version},
              {"spec", {{"interactive", false}}},
              {"status", {{"expirationTimestamp", expiry}, {"token", token}}}};
  }
  if (output.format != "exec-credential") {
    constexpr std::array<std::string_view, 3> kSources{"fresh", "cache", "stale"};
    object.update({{"token", token},
                   {"expires_at", expiry},
                   {"provider", provider},
                   {"identity", grant.token.identity},
                   {"source", kSources.at(static_cast<std::size_t>(grant.source))}});
  }
  return to_printed_json(object) + "\n";
}

}  // namespace

void ignore_output_variables(SettingsReader& settings) {
  for (const Setting* setting : kOutputSettings) {
    Setting flag_only = *setting;
    flag_only.variables = {};
    settings.continue_with(settings.redeclaring(*setting, flag_only));
  }
}

Output read_output(SettingsReader& settings, const Cluster* cluster) {
  Output output{.format = settings.get(kOutput).text,
                .file = settings.get(kOutputFile).text,
                .mask = settings.is_on(kMask)};
  if (output.file == "-") {
    output.file.clear();
  }
  if (output.file.empty() && settings.is_on(kDryRun)) {
    settings.note_fault({.code = Exit::kInvalid,
                         .message = "--dry-run needs --output-file",
                         .help = "to check a login without printing its token, run doctor"});
  }
  // GitHub prints a job's variables in the log of each later step.
  output.mask = output.mask || (!output.file.empty() && is_github_file(output.file, settings) &&
                                settings.process_variable("GITHUB_ACTIONS") == "true");
  if (output.format == "env") {
    output.env_name = settings.get(kEnvName).text;
  } else if (output.format == "exec-credential" ||
             (output.format == "json" && read_exec_info(settings).present)) {
    // `--output json` is often left in a kubeconfig from the AWS CLI's command line. A client
    // ignores members that it does not know, so one object serves it and any script that it runs.
    output.api_version = wanted_api_version(settings, cluster);
  }
  return output;
}

void deliver(const Output& output, const Grant& grant, std::string_view provider,
             SettingsReader& settings) {
  if (output.mask) {
    register_mask(grant.token.bearer(), settings);
  }
  if (output.file.empty()) {
    print(format_grant(output, grant, provider));
  } else if (output.format == "env") {
    write_variable(output.file, output.env_name, grant.token.bearer().reveal(), settings);
  } else {
    write_token_file(output.file, format_grant(output, grant, provider), settings);
  }
}

void rehearse_delivery(const Output& output, SettingsReader& settings) {
  if (output.format == "env") {
    write_variable(output.file, output.env_name, "", settings);
  } else {
    write_token_file(output.file, "", settings);
  }
}

}  // namespace k8s_auth::cli
