#include "k8s_auth/trust/recipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"
#include "trust/writing.h"

namespace k8s_auth::trust {
namespace {

constexpr std::size_t kLineWidth = 96;

std::string as_comment(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(trim_end(text, "\n"), '\n')) {
    lines += fmt::format("# {}\n", without_runner_commands(escape_controls(line)));
  }
  return lines;
}

std::string sentence(const std::string& caption) {
  std::string text = to_upper(caption.substr(0, 1));
  std::size_t column = 1;
  for (const char character : caption.substr(1)) {
    const bool breaks = character == ' ' && column > kLineWidth - 16;
    text += breaks ? '\n' : character;
    column = breaks ? 0 : column + 1;
  }
  return as_comment(text + ".");
}

std::string written_step(const Step& step, const std::string& code) {
  if (!code.empty()) {
    return fmt::format("\n{}{}\n", sentence(step.caption), trim_end(code, "\n"));
  }
  const std::string text = step.commands + step.by_hand;
  return fmt::format("\n{}{}", sentence("by hand: " + step.caption),
                     text.empty() ? "" : as_comment("  " + replace_all(text, "\n", "\n  ")));
}

std::string nested(std::string_view lines) { return replace_all(lines, "\n", "\n  "); }

std::string say_left_alone(std::string_view name) {
  return fmt::format("echo {} >&2",
                     shell_quote(fmt::format(
                         "{} exists, and was left as it is: compare it with this script", name)));
}

}  // namespace

Term literal(std::string_view text) { return {shell_quote(text), hcl_value(text)}; }

Term Recipe::variable(std::string_view name, std::string_view description) {
  if (std::ranges::count(variables_, name, &Variable::name) == 0) {
    variables_.push_back({std::string{name}, std::string{description}});
  }
  return {fmt::format("\"${{{}:?}}\"", to_upper(name)), fmt::format("var.{}", name)};
}

std::string Recipe::script() const {
  std::string body;
  std::string commands;
  for (const Step& step : steps_) {
    body += written_step(step, step.commands);
    commands += step.commands;
  }
  std::string head = "#!/bin/sh\nset -eu\n";
  for (const auto& [name, description] : variables_) {
    if (contains(commands, fmt::format("${{{}:?}}", to_upper(name)))) {
      head += fmt::format(": \"${{{}:?set it to {}}}\"\n", to_upper(name), description);
    }
  }
  return head + body;
}

std::string Recipe::terraform() const {
  std::string body;
  for (const Step& step : steps_) {
    body += written_step(step, step.terraform);
  }
  std::string head;
  for (const auto& [name, description] : variables_) {
    if (contains(body, "var." + name)) {
      head +=
          fmt::format("\nvariable \"{}\" {}\n", name,
                      hcl_braces({{"description", hcl_value(description)}, {"type", "string"}}));
    }
  }
  return std::string{trim(head + body)} + "\n";
}

std::vector<Block> Recipe::blocks() const {
  std::vector<Block> blocks;
  for (const Step& step : steps_) {
    std::string caption = step.caption;
    for (const auto& [name, description] : variables_) {
      if (contains(step.commands, fmt::format("${{{}:?}}", to_upper(name)))) {
        caption += fmt::format("; {} is {}", to_upper(name), description);
      }
    }
    blocks.push_back({.caption = caption,
                      .text = step.commands + step.by_hand,
                      .is_command = !step.commands.empty()});
  }
  return blocks;
}

std::string command(const std::vector<std::string>& parts) {
  std::string text;
  std::size_t column = 0;
  for (const std::string& part : parts) {
    if (part.empty()) {
      continue;
    }
    const bool breaks = column > 0 && column + part.size() > kLineWidth;
    if (column > 0) {
      text += breaks ? " \\\n  " : " ";
    }
    text += part;
    column = (breaks ? 2 : column + 1) + part.size();
  }
  return text;
}

std::string option(std::string_view flag, std::string_view text) {
  return text.empty()
             ? ""
             : fmt::format("--{}{}{}", flag, text.starts_with('-') ? '=' : ' ', shell_quote(text));
}

std::string option(std::string_view flag, const Term& value) {
  return fmt::format("--{} {}", flag, value.shell);
}

std::string unless_present(std::string_view show, std::string_view create, std::string_view name) {
  if (name.empty()) {
    return fmt::format("{} >/dev/null 2>&1 ||\n  {}\n", show, nested(create));
  }
  return fmt::format("if {} >/dev/null 2>&1; then\n  {}\nelse\n  {}\nfi\n", nested(show),
                     say_left_alone(name), nested(create));
}

std::string unless_trusted(std::string_view show, std::string_view create, std::string_view name,
                           std::string_view issuer, std::string_view flag) {
  const std::string refusal =
      fmt::format("{} is not for {}, so choose another with --{}", name, issuer, flag);
  return fmt::format(R"sh(if present=$({} 2>/dev/null); then
  case $present in
  *{}*) {} ;;
  *) printf '%s\n' {} >&2; exit 1 ;;
  esac
else
  {}
fi
)sh",
                     nested(show), shell_quote(to_json_text(issuer)), say_left_alone(name),
                     shell_quote(refusal), nested(create));
}

std::string resource(std::string_view type, const HclBody& body, std::string_view label) {
  return fmt::format("resource \"{}\" \"k8s_auth{}{}\" {}\n", type, label.empty() ? "" : "_", label,
                     hcl_braces(body));
}

std::string data_source(std::string_view type, const HclBody& body) {
  return fmt::format("data \"{}\" \"k8s_auth\" {}\n", type, hcl_braces(body));
}

std::string digest_of(std::string_view content) { return to_hex(sha256(content)).substr(0, 8); }

void refuse_file_names(const Trust& trust) {
  std::vector<std::string> values = trust.subjects;
  values.push_back(trust.audience);
  for (const std::string& value : values) {
    if (value.starts_with('@') || contains(value, "=@") || value.starts_with("file://") ||
        value.starts_with("fileb://")) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("the cloud's command would read {} as a file's name", value),
            .help = "give the tokens another subject or audience"});
    }
  }
}

}  // namespace k8s_auth::trust
