// The man page, written from the tables of commands, settings and exit codes.
#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

constexpr std::string_view kManualOpening = R"(.TH ARGOCD-K8S-AUTH 1 "" "argocd-k8s-auth {}"
.nh
.ad l
.SH NAME
argocd\-k8s\-auth \- Kubernetes credential plugin for Argo CD, kubectl and pipelines
.SH SYNOPSIS
\fBargocd\-k8s\-auth\fR \fIcommand\fR [\fIflags\fR]
.br
\fBargocd\-k8s\-auth \-\-cluster\-secret\fR \fIfile\fR [\fIflags\fR]
.SH DESCRIPTION
Prints a token for a Kubernetes cluster, or for Argo CD's own API.
It takes the place of Argo CD's plugin of the same name, and of Azure's kubelogin.
When a login fails, the exit status names the cause and stderr says how to fix it.
.PP
Settings come from these places, strongest first: flags, env files, the env of the cluster
Secret or kubeconfig, the process environment, and defaults.
)";

constexpr std::string_view kManualClosing = R"(.SH FILES
.TP
.I ~/.cache/argocd\-k8s\-auth
Cached tokens, readable by their owner alone.
.SH SEE ALSO
.BR kubectl (1)
)";

// Text that roff sets as it is, even at the start of a line, and that can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string escaped = replace_all(text, "\\", "\\e");
  escaped = replace_all(replace_all(escaped, "-", "\\-"), "'", "\\(aq");
  escaped = replace_all(replace_all(escaped, "`", "\\(ga"), "~", "\\(ti");
  return text.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string roff_bold(std::string_view text) { return fmt::format("\\fB{}\\fR", roff(text)); }

std::string manual_name(const Setting& setting) {
  return roff_bold(fmt::format("{}{}", setting.flag.empty() ? "" : "--", setting.name()));
}

std::string_view manual_operand(const Setting& setting) {
  if (!setting.choices.empty()) return setting.choices;
  switch (setting.kind) {
    case Kind::kSwitch:
    case Kind::kLevel:
      return "";
    case Kind::kPath:
    case Kind::kPaths:
      return "path";
    case Kind::kDuration:
      return "duration";
    case Kind::kUrl:
      return "url";
    default:
      return "value";
  }
}

std::string manual_entry(const Setting& setting) {
  std::string text = ".TP\n";
  if (setting.letter != 0) text += roff_bold(fmt::format("-{}", setting.letter)) + ", ";
  text += manual_name(setting);
  if (const std::string_view operand = manual_operand(setting); !operand.empty()) {
    text += fmt::format("{}\\fI{}\\fR", setting.flag.empty() ? '=' : ' ', roff(operand));
  }
  text += "\n" + roff(setting.help) + "\n";
  if (!setting.fallback.empty()) text += fmt::format("(default: {})\n", roff(setting.fallback));

  std::vector<std::string> variables;
  for (const std::string_view variable : setting.variables) {
    if (!variable.empty() && variable != setting.name()) variables.push_back(roff_bold(variable));
  }
  if (!variables.empty()) text += fmt::format(".br\nAlso set by {}\n", join(variables, ", "));
  return text;
}

// Describes each setting once in the page, and afterwards only names it.
class ManualSettings {
 public:
  std::string describe(SettingTable settings) {
    std::string text;
    std::vector<std::string> known;
    for (const Setting* setting : settings) {
      if (std::ranges::find(described_, setting) == described_.end()) {
        described_.push_back(setting);
        text += manual_entry(*setting);
      } else if (!setting->flag.empty()) {
        known.push_back(manual_name(*setting));
      }
    }
    if (!known.empty()) text += fmt::format(".PP\nAs described above: {}\n", join(known, ", "));
    return text;
  }

 private:
  SettingList described_;
};

std::string manual_section(const Command& command, ManualSettings& settings) {
  std::string text =
      fmt::format(".SS {}\n{}\n", roff(trim(fmt::format("{} {}", command.name, command.operands))),
                  roff(command.summary));
  if (!command.examples.empty()) {
    text += ".PP\n.RS 2\n.nf\n";
    for (const std::string_view line : split(without_final_newline(command.examples), '\n')) {
      text += roff(line) + "\n";
    }
    text += ".fi\n.RE\n";
  }
  return text + settings.describe(settings_of(command));
}

Exit run_manual(Invocation& /*invocation*/) {
  ManualSettings settings;
  std::string page = fmt::format(kManualOpening, version());
  page += ".SH OPTIONS\n.SS Every command\n" + settings.describe(kReportSettings);
  page += ".SS Every login\n" + settings.describe(kLoginSettings);
  page += settings.describe(kOutputSettings);

  page += ".SH COMMANDS\n";
  for (const Command& command : commands()) {
    if (!command.hidden) page += manual_section(command, settings);
  }

  page += ".SH EXIT STATUS\n";
  for (const ExitMeaning& exit : exit_meanings()) {
    page += fmt::format(".TP\n.B {}\n{}\n", static_cast<int>(exit.code), roff(exit.meaning));
  }
  print(page.append(kManualClosing));
  return Exit::kOk;
}

}  // namespace

Command manual_command() {
  return {.name = "manual",
          .summary = "Print the man page",
          .examples = "argocd-k8s-auth manual | man -l -\n",
          .run = run_manual};
}

}  // namespace k8s_auth::cli
