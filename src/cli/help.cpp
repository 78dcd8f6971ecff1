#include "cli/help.h"

#include <fmt/core.h>

#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

constexpr std::string_view kOverviewExamples =
    "argocd-k8s-auth azure                                 # as Argo CD runs it\n"
    "argocd-k8s-auth --cluster-secret prod.yaml -o token   # log in as Argo CD would\n"
    "argocd-k8s-auth doctor prod.yaml                      # why does this cluster fail?\n"
    "argocd-k8s-auth explain 27\n";

std::string examples_section(std::string_view examples) {
  std::string section = examples.empty() ? "" : "Examples:\n";
  for (const std::string_view line : split(examples, '\n')) {
    section += line.empty() ? "" : fmt::format("  {}\n", line);
  }
  return section;
}

std::string usage_of(const Command& command) {
  return std::string{trim(fmt::format("{} {}", command.name, command.operands))};
}

// A command that takes the flags of several logins says whose each one is.
std::string heading_in(const Command& command, const Setting& setting) {
  for (const Provider* login : providers()) {
    const Setting* declared = setting_for_flag(login->settings, setting.flag);
    if (command.provider == nullptr && declared != nullptr && declared->help == setting.help) {
      return fmt::format("[{}] {}", login->command,
                         setting.group.empty() ? "Flags" : setting.group);
    }
  }
  return std::string{setting.group};
}

}  // namespace

std::string overview_help(std::string_view program) {
  std::vector<std::vector<std::string>> rows;
  for (const Command& command : commands()) {
    if (!command.hidden) {
      rows.push_back({std::string{command.name}, std::string{command.summary}});
    }
  }
  return fmt::format(
      "A Kubernetes credential plugin for Argo CD, kubectl and pipelines.\n\n"
      "Usage: {0} COMMAND [flags]\n"
      "       {0} --cluster-secret FILE | --context NAME [flags]\n\n"
      "Commands:\n{1}\n{2}\n{0} COMMAND --help lists a command's flags and variables.\n",
      program, format_table(rows, "  "), examples_section(kOverviewExamples));
}

std::string command_help(std::string_view program, const Command& command) {
  return format_help(
      {.usage = fmt::format("{} {}", program, usage_of(command)),
       .summary = std::string{command.summary},
       .footer = examples_section(command.examples),
       .heading_of = [&](const Setting& setting) { return heading_in(command, setting); }},
      settings_of(command));
}

}  // namespace k8s_auth::cli
