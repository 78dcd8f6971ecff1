#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/output.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/generate/edited_kubeconfig.h"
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
  std::error_code ignored;
  return is_regular_file(std::filesystem::symlink_status(path, ignored))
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

bool sets_a_variable(std::string_view line) {
  line.remove_prefix(trim(line).starts_with("export ") ? line.find("export ") + 7 : 0);
  const std::string_view name = line.substr(0, std::min(line.find('='), line.find("<<")));
  return name != line && check_variable_name(trim_end(name, " ")).empty();
}

bool is_file_of_variables(std::span<const std::string_view> lines) {
  return std::ranges::any_of(lines, sets_a_variable) ||
         std::ranges::all_of(lines, [](std::string_view line) {
           return trim(line).empty() || trim(line).starts_with('#');
         });
}

// The last assignment counts. Only one that we wrote is replaced: the user's own is overridden.
std::string with_variable(std::string text, const std::string& name, std::string_view value) {
  const std::string line{without_final_newline(export_line(name, value))};
  const std::string opening = fmt::format("export {}='", name);
  const std::size_t start = ("\n" + text).rfind("\n" + opening);
  if (start != std::string::npos) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string rest = replace_all(
        text.substr(start + opening.size(), end - start - opening.size()), R"('\'')", "");
    if (!rest.empty() && rest.find('\'') == rest.size() - 1 &&
        text.find(name + "=", end) == std::string::npos) {
      return text.replace(start, end - start, line);
    }
  }
  const char* line_break = contains(text, "\r\n") ? "\r\n" : "\n";
  return text + (text.empty() || text.ends_with('\n') ? "" : line_break) + line + line_break;
}

}  // namespace

bool is_github_file(const std::string& path, const Settings& settings) {
  return is_same_file(path, settings.process_variable("GITHUB_ENV")) ||
         is_same_file(path, settings.process_variable("GITHUB_OUTPUT"));
}

std::string export_line(std::string_view name, std::string_view value) {
  return fmt::format("export {}='{}'\n", name, replace_all(value, "'", R"('\'')"));
}

void write_manifest_file(const std::string& path, std::string_view text, SettingsReader& settings) {
  const std::string former = former_bytes(path, settings);
  replace_output(path, text, former == text ? "" : former, settings);
}

void write_token_file(const std::string& path, std::string_view text, SettingsReader& settings) {
  const std::string former = former_bytes(path, settings);
  replace_output(path, text, holds_only_a_token(decode_text(former)) ? "" : former, settings);
}

void write_variable(const std::string& path, const std::string& name, std::string_view value,
                    SettingsReader& settings) {
  std::optional<FileLock> lock;
  if (!settings.is_on(kDryRun)) {
    lock.emplace(path, settings.files().deadline());
  }
  const std::string former = former_bytes(path, settings);
  const std::string text = decode_text(former);
  const bool is_for_github = is_github_file(path, settings);
  if (!is_for_github && (former.empty() || !is_file_of_variables(split(text, '\n')))) {
    write_token_file(path, export_line(name, value), settings);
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
    if (const auto warning =
            rewrite_file(path, encode_like(former, with_variable(text, name, value)))) {
      log::warning(*warning);
    }
  }
}

}  // namespace k8s_auth::cli
