#include "cli/output.h"

#include <fmt/core.h>

#include <array>

#include "cli/assignments.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/generate/edited_kubeconfig.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/user_file.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

constexpr FileRole kFormerOutput{
    .name = "the output file", .unreadable = Exit::kInvalid, .keeps_encoding = true};

// Empty unless it is a regular file. `write_atomically` refuses links and devices.
std::string former_bytes(const std::string& path, SettingsReader& settings) {
  return status_of(path, Links::kKeep).is_regular()
             ? read_file(path, kFormerOutput, settings.files().deadline())
             : "";
}

bool holds_only_a_token(std::string_view text) {
  const Json object = parse_object_or_null(text);
  if (object.is_object()) {
    return text_at(object, "kind") == "ExecCredential" ||
           (object.contains("token") && object.contains("expires_at") &&
            object.contains("provider"));
  }
  return trim_end(trim(text), "=").find_first_of(" \t\r\n\"=") == std::string_view::npos;
}

// An empty `lost` needs no copy.
void replace_output(const std::string& path, std::string_view text, std::string_view lost,
                    SettingsReader& settings) {
  if (settings.is_on(kDryRun)) {
    generate::report_change(fmt::format("Would write {}{}.", path,
                                        lost.empty() ? "" : ", and keep a copy of the former file"),
                            true);
    return;
  }
  const std::string copy = lost.empty() ? "" : keep_copy(path, lost);
  write_atomically(path, text, FileKind::kPrivate);
  if (!copy.empty()) {
    generate::report_change(fmt::format("Replaced {}. The former file is kept as {}", path, copy),
                            false);
  }
}

// Whether GitHub's runner reads variables from it.
bool is_github_file(const std::string& path, const Settings& settings) {
  return is_same_file(path, settings.process_variable("GITHUB_ENV")) ||
         is_same_file(path, settings.process_variable("GITHUB_OUTPUT"));
}

// An earlier token is not worth a copy.
void write_token_file(const std::string& path, std::string_view text, SettingsReader& settings) {
  const std::string former = former_bytes(path, settings);
  replace_output(path, text, holds_only_a_token(decode_text(former)) ? "" : former, settings);
}

// Sets one variable in a file of variables, and keeps the others.
void write_variable(const Output& output, std::string_view value, SettingsReader& settings) {
  const std::string& path = output.file;
  const std::string& name = output.env_name;
  std::optional<FileLock> lock;
  if (!settings.is_on(kDryRun)) {
    lock.emplace(path, settings.files().deadline());
  }
  const std::string former = former_bytes(path, settings);
  const std::string text = decode_text(former);
  const bool is_for_github = is_github_file(path, settings);
  if (!is_for_github && (former.empty() || !is_file_of_variables(output.format, text))) {
    write_token_file(path, assignment_line(output.format, name, value), settings);
  } else if (!lock) {
    generate::report_change(fmt::format("Would set {} in {}.", name, path), true);
  } else if (is_for_github) {
    // The runner takes quotes and `export` for text. It may be another user, so the mode stays.
    if (value.find_first_of("\r\n") != std::string_view::npos) {
      fail({.code = Exit::kInvalid,
            .message = "the token has a line break, which would set another variable in " + path});
    }
    append_to_file(path, fmt::format("{}{}={}\n", text.empty() || text.ends_with('\n') ? "" : "\n",
                                     name, value));
  } else {
    make_private(path);
    if (const auto warning = rewrite_file(
            path, encode_like(former, with_variable(text, output.format, name, value)))) {
      log::warning(*warning);
    }
  }
}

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
  if (is_assignment_format(output.format)) {
    return assignment_line(output.format, output.env_name, token);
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
  if (is_assignment_format(output.format)) {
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
  } else if (is_assignment_format(output.format)) {
    write_variable(output, grant.token.bearer().reveal(), settings);
  } else {
    write_token_file(output.file, format_grant(output, grant, provider), settings);
  }
}

void rehearse_delivery(const Output& output, SettingsReader& settings) {
  if (is_assignment_format(output.format)) {
    write_variable(output, "", settings);
  } else {
    write_token_file(output.file, "", settings);
  }
}

void write_manifest_file(const std::string& path, std::string_view text, SettingsReader& settings) {
  const std::string former = former_bytes(path, settings);
  replace_output(path, text, former == text ? "" : former, settings);
}

}  // namespace k8s_auth::cli
