#include "k8s_auth/log/render.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "k8s_auth/data/json.h"
#include "k8s_auth/diag/secret.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth {
namespace {

struct DiagnosticField {
  const char* key;
  std::string Diagnostic::*text;
};
constexpr std::array<DiagnosticField, 7> kDiagnosticFields{{
    {"message", &Diagnostic::message},
    {"setting", &Diagnostic::setting},
    {"origin", &Diagnostic::origin},
    {"provider_code", &Diagnostic::provider_code},
    {"correlation_id", &Diagnostic::correlation_id},
    {"reply", &Diagnostic::reply},
    {"help", &Diagnostic::help},
}};

std::string_view process_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables
  return value == nullptr ? "" : value;
}

// Where the first line of `text` ends: at the last space that fits, or else at the first there is.
std::size_t line_end(std::string_view text, std::size_t room) {
  if (count_characters(text) <= room) {
    return text.size();
  }
  std::size_t end = text.size();
  bool in_command = false;
  for (std::size_t at = 0; at < text.size() && (at <= room || end == text.size()); ++at) {
    in_command = in_command != (text[at] == '`');
    if (text[at] == ' ' && !in_command) {
      end = at;
    }
  }
  return end;
}

}  // namespace

bool wants_colour(Stream stream) {
  return process_variable("NO_COLOR").empty() && process_variable("TERM") != "dumb" &&
         shows_colour(stream);
}

std::string paint(std::string_view text, Colour colour, bool enabled) {
  constexpr std::array<std::string_view, 6> kCodes{"1;31", "1;33", "32", "36", "1", "2"};
  return enabled
             ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(colour)), text)
             : std::string{text};
}

std::vector<std::string_view> wrap(std::string_view text, std::size_t room) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, line_end(text, room)));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::vector<Detail> details_of(const Diagnostic& diagnostic) {
  std::vector<Detail> details;
  const auto add = [&details](std::string_view label, std::string_view text) {
    if (!text.empty()) {
      details.push_back({label, escape_controls(text)});
    }
  };
  add("from", diagnostic.origin);
  add("help", diagnostic.help);
  for (const std::string& note : diagnostic.notes) {
    add("note", note);
  }
  add("code", diagnostic.provider_code);
  add("reply", diagnostic.reply);
  add("correlation id", diagnostic.correlation_id);
  return details;
}

std::string text_of(const Block& block) {
  std::string text = scrub_own(replace_all(trim_end(block.text, "\r\n"), "\r\n", "\n"));
  if (block.is_command) {
    text = for_users_shell(text);
  }
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    lines.push_back(escape_controls(line));
  }
  return join(lines, "\n");
}

std::string to_line(const Diagnostic& diagnostic) {
  std::string line = escape_controls(diagnostic.message);
  for (const auto& [label, text] : details_of(diagnostic)) {
    line += fmt::format("; {}: {}", label, text);
  }
  for (const Block& block : diagnostic.blocks) {
    line += escape_controls(fmt::format("; {}: `{}`", block.caption, text_of(block)));
  }
  return line;
}

Json diagnostic_to_json(const Diagnostic& diagnostic) {
  Json object = Json::object();
  if (diagnostic.is_fault()) {
    object["code"] = static_cast<int>(diagnostic.code);
  }
  for (const auto& [key, text] : kDiagnosticFields) {
    if (!(diagnostic.*text).empty()) {
      object[key] = escape_controls(diagnostic.*text);
    }
  }
  for (const std::string& note : diagnostic.notes) {
    object["notes"].push_back(escape_controls(note));
  }
  for (const Block& block : diagnostic.blocks) {
    object["blocks"].push_back(
        {{"caption", escape_controls(block.caption)}, {"text", text_of(block)}});
  }
  return object;
}

Diagnostic diagnostic_from_json(const Json& object) {
  Diagnostic diagnostic;
  for (const ExitMeaning& known : exit_meanings()) {
    if (integer_at(object, "code") == static_cast<int>(known.code)) {
      diagnostic.code = known.code;
    }
  }
  for (const auto& [key, text] : kDiagnosticFields) {
    diagnostic.*text = text_at(object, key);
  }
  for (const Json& note : array_at(object, "notes")) {
    if (note.is_string()) {
      diagnostic.notes.push_back(note.get<std::string>());
    }
  }
  for (const Json& block : array_at(object, "blocks")) {
    diagnostic.blocks.push_back({text_at(block, "caption"), text_at(block, "text")});
  }
  return diagnostic;
}

void print(std::string_view text) {
  if (const Outcome written = write_all(kStdout, text); !written) {
    fail({.code = Exit::kUnclassified, .message = "cannot write to stdout: " + written.reason()});
  }
}

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], count_characters(escape_controls(row[column])));
    }
  }
  // One huge cell must not pad every other row to its width.
  constexpr std::size_t kWidestColumn = 100;
  std::string table;
  for (const auto& row : rows) {
    std::string line{indent};
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = escape_controls(row[column]);
      const std::size_t width = std::min(widths[column], kWidestColumn);
      line.append(cell).append(width - std::min(width, count_characters(cell)) + 2, ' ');
    }
    table.append(trim_end(line, " ")).append("\n");
  }
  return without_runner_commands(table);
}

}  // namespace k8s_auth
