// The tables in the docs come from the declarations. K8S_AUTH_UPDATE_DOCS=1 rewrites them.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

std::string as_code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string settings_row(const Setting& setting) {
  std::vector<std::string> variables;
  for (const std::string_view variable : setting.variables) {
    variables.push_back(as_code(variable));
  }
  std::erase(variables, "");
  const std::string letter = setting.letter == 0 ? "" : fmt::format("`-{}`, ", setting.letter);
  const std::string choices =
      setting.choices.empty() ? "" : ": " + replace_all(as_code(setting.choices), "|", "`, `");
  return fmt::format(
      "| {}{} | {} | {}{}{} | {} |\n", letter,
      setting.flag.empty() ? "" : fmt::format("`--{}`", setting.flag), join(variables, ", "),
      replace_all(replace_all(setting.help, "|", "\\|"), "<", "\\<"), choices,
      setting.kind == Kind::kSecret ? " (never shown)" : "", as_code(setting.fallback));
}

std::string settings_table(SettingTable settings) {
  std::string table =
      "| Flag | Variables, strongest first | Meaning | Default |\n|---|---|---|---|\n";
  for (const Setting* setting : settings) {
    table += settings_row(*setting);
  }
  return table;
}

void expect_generated_part(const std::string& path, const std::string& generated) {
  constexpr std::string_view kMark =
      "<!-- The rest is generated: see tests/unit/reference_pages_test.cpp. -->\n";
  const std::string page = read_if_present(path).value_or("");
  ASSERT_TRUE(contains(page, kMark)) << path << " must be found from the working directory";
  const std::string wanted = page.substr(0, page.find(kMark) + kMark.size()) + generated;
  if (!process_layer().value_of("K8S_AUTH_UPDATE_DOCS").empty()) {
    EXPECT_FALSE(rewrite_file(path, wanted));
  }
  EXPECT_TRUE(read_if_present(path) == wanted)
      << path << " is out of date: set K8S_AUTH_UPDATE_DOCS=1";
}

TEST(ReferencePages, ListEverySetting) {
  SettingList common;
  append_settings(common, kLoginSettings);
  append_settings(common, kOutputSettings);
  append_settings(common, kReportSettings);
  std::string tables = "\n## Every login\n\n" + settings_table(common);
  tables +=
      "\n## Every login that takes an identity token\n\n" + settings_table(identity::kSettings);
  for (const Provider* provider : providers()) {
    SettingList own{provider->settings.begin(), provider->settings.end()};
    std::string heading = as_code(provider->command);
    if (const Provider* sibling = find_provider(provider->cloud); sibling != provider) {
      const std::string listed = settings_table(sibling->settings);
      std::erase_if(own,
                    [&listed](const Setting* one) { return contains(listed, settings_row(*one)); });
      heading += ", where it differs from " + as_code(sibling->command);
    }
    if (!own.empty()) {
      tables += fmt::format("\n## {}\n\n{}", heading, settings_table(own));
    }
  }
  expect_generated_part("docs/settings-reference.md", tables);
}

TEST(ReferencePages, ListEveryExitCode) {
  std::string table = "\n| Code | Meaning | What to do |\n|---|---|---|\n";
  for (const auto& [code, meaning, advice] : exit_meanings()) {
    table += fmt::format("| {} | {} | {} |\n", static_cast<int>(code), meaning, advice);
  }
  expect_generated_part("docs/exit-codes.md", table);
}

}  // namespace
}  // namespace k8s_auth
