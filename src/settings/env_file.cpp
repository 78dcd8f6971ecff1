#include "k8s_auth/settings/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kVaultTemplateHelp =
    "set the annotation vault.hashicorp.com/agent-inject-default-template: json, or use the "
    "template {{ with secret \"PATH\" }}{{ .Data.data | toJSON }}{{ end }}";

bool is_env_name(std::string_view name) { return !name.empty() && is_made_of(name, "_.-"); }

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

// Reads assignments as a shell does, but expands nothing: `K=a\ b L='c'; export M="d"`.
class ShellLine {
 public:
  // `text` starts at the value of `name`.
  ShellLine(std::string_view text, std::string name, int line)
      : rest_(text), assignments_{{std::move(name), "", line}} {}

  // False when a shell would do more than assign, or would refuse the line.
  bool read() {
    bool takes_bare_names = false;
    for (bool fits = read_word(assignments_.back().value); fits;) {
      const std::string_view gap = rest_.substr(0, rest_.find_first_not_of(" \t;"));
      rest_.remove_prefix(gap.size());
      if (rest_.empty() || rest_[0] == '\n' || rest_[0] == '#') {
        return true;
      }
      takes_bare_names = takes_bare_names && !contains(gap, ";");
      const std::string_view name = rest_.substr(0, rest_.find_first_of("= \t;\n"));
      rest_.remove_prefix(name.size());
      if (is_env_name(name) && rest_.starts_with('=')) {
        rest_.remove_prefix(1);
        assignments_.push_back({std::string{name}, "", assignments_.front().line});
        fits = read_word(assignments_.back().value);
      } else {
        takes_bare_names = takes_bare_names || name == "export";
        fits = name == "\\" ? skip_line_break() : takes_bare_names && is_env_name(name);
      }
    }
    return false;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] const std::vector<Assignment>& assignments() const { return assignments_; }

 private:
  bool skip_line_break() {
    const bool is_there = rest_.starts_with('\n');
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  bool read_word(std::string& value) {
    for (char quote = 0; !rest_.empty(); rest_.remove_prefix(1)) {
      const char next = rest_[0];
      if (quote == 0 && contains(" \t;\n", rest_.substr(0, 1))) {
        return true;
      }
      if (quote == 0 && (rest_.starts_with("$'") || rest_ == "\\")) {
        return false;  // shells differ
      }
      if (next == '\\' && rest_.size() > 1 &&
          (quote == 0 || (quote == '"' && contains("\"\\$`\n", rest_.substr(1, 1))))) {
        rest_.remove_prefix(1);
        value += rest_[0] == '\n' ? "" : rest_.substr(0, 1);
      } else if (quote == 0 && (next == '"' || next == '\'')) {
        quote = next;
      } else if (quote != 0 && next == quote) {
        quote = 0;
      } else {
        value += next;
      }
      if (quote != 0 && rest_.size() == 1) {
        return false;
      }
    }
    return true;
  }

  std::string_view rest_;
  std::vector<Assignment> assignments_;
};

// As in C:\temp or DOMAIN\name. No tool that quotes for a shell writes that.
bool has_needless_backslash(std::string_view text) {
  return std::ranges::adjacent_find(text, [](char one, char next) {
           return one == '\\' && is_alphanumeric(next);
         }) != text.end();
}

// Reads a file of `K=V` and `key: value` lines.
class EnvLines {
 public:
  EnvLines(std::string_view text, std::string_view path) : rest_(text), path_(path) {}

  std::vector<Assignment> read() {
    for (; !rest_.empty(); ++line_) {
      rest_ = skip_blanks(rest_);
      const std::string_view line = trim(peek_line());
      if (line.empty() || line.starts_with('#') || line == "---" ||
          line.starts_with("metadata: map[")) {
        take_line();
      } else if (line.starts_with("data: map[")) {
        read_vault_map(trim(take_line()));
      } else {
        read_assignment();
      }
    }
    return std::move(assignments_);
  }

 private:
  [[nodiscard]] std::string_view peek_line() const { return rest_.substr(0, rest_.find('\n')); }

  std::string_view take_line() {
    const std::string_view line = peek_line();
    rest_.remove_prefix(std::min(rest_.size(), line.size() + 1));
    return line;
  }

  void read_assignment() {
    const int first_line = line_;
    const std::string_view line = peek_line();
    const bool is_export = line.starts_with("export ") || line.starts_with("export\t");
    if (is_export) {
      rest_ = skip_blanks(rest_.substr(6));
    }
    const std::size_t separator = peek_line().find_first_of("=:");
    const std::string name{trim(peek_line().substr(0, separator), " \t\"'")};
    if (separator == std::string_view::npos || !is_env_name(name)) {
      if (const auto placeholder = find_placeholder(line)) {
        refuse(fmt::format("holds {}", placeholder->description), placeholder->remedy);
      }
      refuse("is neither NAME=value nor name: value",
             "give each line that form, and quote a value that spans lines");
    }
    const bool is_shell = rest_[separator] == '=';
    const bool is_spaced = contains(kBlanks, rest_.substr(separator - 1, 1));
    rest_.remove_prefix(separator + 1);
    const bool quoted = skip_blanks(rest_).starts_with('"') || skip_blanks(rest_).starts_with('\'');
    if (quoted || (is_spaced && !skip_blanks(rest_).starts_with('#'))) {
      rest_ = skip_blanks(rest_);
    }
    if (!is_shell) {
      assignments_.push_back({name, quoted ? read_quoted() : read_bare(), first_line});
    } else if (!read_as_shell(name, is_export || quoted)) {
      if ((is_export || quoted) && (quoted || !find_placeholder(trim(peek_line())))) {
        refuse("has a quote that is never closed, or more than assignments",
               "put the whole value into single quotes");
      }
      assignments_.push_back({name, read_bare(), first_line});
    }
  }

  // Unless `is_for_shell`, the line may be from a file in which a value is the rest of its line.
  bool read_as_shell(const std::string& name, bool is_for_shell) {
    const std::string_view text = is_for_shell ? rest_ : peek_line();
    ShellLine shell{text, name, line_};
    if ((!is_for_shell && has_needless_backslash(text)) || !shell.read()) {
      return false;
    }
    assignments_.insert(assignments_.end(), shell.assignments().begin(), shell.assignments().end());
    const std::size_t length = text.size() - shell.rest().size();
    line_ += static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
    rest_.remove_prefix(length);
    take_line();
    return true;
  }

  // A # starts a comment only after a blank, so that a secret may hold one.
  std::string read_bare() {
    const std::string_view line = take_line();
    return std::string{trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))))};
  }

  std::string read_quoted() {
    std::string value;
    read_piece(value);
    while (rest_.starts_with('\'')) {  // YAML doubles a quote to escape it
      value += '\'';
      read_piece(value);
    }
    if (const std::string_view tail = trim(take_line(), " \t;");
        !tail.empty() && !tail.starts_with('#')) {
      refuse("has text after a closing quote",
             "put a value that holds double quotes into single ones");
    }
    return value;
  }

  void read_piece(std::string& value) {
    const char quote = rest_[0];
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != quote; ++at) {
      if (quote == '"' && rest_[at] == '\\' && at + 1 < rest_.size() &&
          contains("\"\\$`", rest_.substr(at + 1, 1))) {
        ++at;
      }
      value += rest_[at];
    }
    if (at == rest_.size()) {
      refuse("opens a quote that is never closed",
             "close it; a value that holds one kind of quote goes into the other kind");
    }
    line_ += static_cast<int>(std::count(rest_.begin(), rest_.begin() + at, '\n'));
    rest_.remove_prefix(at + 1);
  }

  // Go prints a map with its keys sorted and nothing escaped. So a word that is not `key:value`, or
  // a key out of order, shows a value with a space in it, and where that ends cannot be known.
  void read_vault_map(std::string_view line) {
    line.remove_prefix(std::string_view{"data: map["}.size());
    if (line == "]") {
      return;
    }
    std::string_view previous;
    for (const std::string_view word : split(line.substr(0, line.size() - 1), ' ')) {
      const std::string_view name = word.substr(0, word.find(':'));
      if (!line.ends_with(']') || name == word || !is_env_name(name) || name <= previous ||
          contains(word, ":map[")) {
        refuse(
            "is Vault Agent's default output, and is ambiguous: a value holds a space, a line "
            "break or a map",
            kVaultTemplateHelp);
      }
      assignments_.push_back({std::string{name}, std::string{word.substr(name.size() + 1)}, line_});
      previous = name;
    }
  }

  [[noreturn]] void refuse(std::string_view flaw, std::string_view help) const {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("line {} of the env file {} {}", line_, path_, flaw),
          .origin = fmt::format("{}:{}", path_, line_),
          .help = std::string{help}});
  }

  std::string_view rest_;
  std::string_view path_;
  int line_ = 1;
  std::vector<Assignment> assignments_;
};

std::vector<Assignment> read_env_json(std::string_view text, const std::string& path) {
  const Json document = parse_json(text, "the env file " + path);
  // KV v2 wraps the values in `data`, and `vault kv get -format=json` wraps that once more.
  const Json* values = &document;
  while (member(*values, "data").is_object()) {
    values = &member(*values, "data");
  }
  std::vector<Assignment> assignments;
  for (const auto& [name, value] : values->get_ref<const Json::object_t&>()) {
    if (value.is_structured()) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("the env file {} has a nested value, as member {}", path,
                                   assignments.size() + 1),
            .origin = path,
            .help = "give one flat object of names and values"});
    }
    assignments.push_back({name, as_written(value)});
  }
  return assignments;
}

}  // namespace

std::vector<Assignment> parse_env_file(std::string_view text, const std::string& path) {
  const bool is_json = trim(text).starts_with('{') && !trim(text).starts_with("{{");
  const std::string lines = is_json ? "" : replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  auto assignments = is_json ? read_env_json(text, path) : EnvLines{lines, path}.read();
  for (Assignment& each : assignments) {
    each.name = variable_name(each.name);
  }
  return assignments;
}

}  // namespace k8s_auth
