#include "k8s_auth/util/powershell.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// PowerShell splits a word such as -address=a.b, which it takes for one of its own parameters.
bool may_stand_bare(std::string_view word) {
  const bool has_one_dash = word.starts_with('-') && !word.starts_with("--");
  return !word.empty() && is_made_of(word, has_one_dash ? "-" : "-_./:=");
}

class Translator {
 public:
  explicit Translator(std::string_view commands) : rest_(commands) {}

  std::optional<std::string> lines() {
    std::string text = pipeline();
    while (take("\n")) {
      text += "\n" + pipeline();
    }
    return is_exact_ && rest_.empty() ? std::optional{text} : std::nullopt;
  }

 private:
  struct Word {
    std::string text;
    std::string expansion;  // follows the text, and is in PowerShell already
  };

  bool take(std::string_view start) {
    const bool is_there = rest_.starts_with(start);
    rest_.remove_prefix(is_there ? start.size() : 0);
    return is_there;
  }

  std::string_view take_until(std::string_view end) {
    const std::string_view text = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(text.size());
    require(take(end));
    return text;
  }

  void require(bool condition) { is_exact_ = is_exact_ && condition; }

  std::optional<Word> word() {
    while (take(" ") || take("\\\n")) {
    }
    Word found;
    const std::size_t before = rest_.size();
    while (!rest_.empty() && found.expansion.empty()) {
      if (take("\"${")) {
        const std::string_view name = take_until(":?");
        require(is_made_of(name, "_"));
        take_until("}\"");
        found.expansion = fmt::format("$(Get-Content -ErrorAction Stop env:{})", name);
      } else if (take("\"$(")) {
        found.expansion = "$(" + pipeline() + ")";
        require(take(")\"") && found.text.empty());
      } else if (take("\\'")) {
        found.text += '\'';
      } else if (take("'")) {
        found.text += take_until("'");
      } else if (is_made_of(rest_.substr(0, 1), "_-./:@%+,=")) {
        found.text += rest_.front();
        rest_.remove_prefix(1);
      } else {
        break;
      }
    }
    return rest_.size() < before ? std::optional{found} : std::nullopt;
  }

  // Release 5.1 hands a program its arguments without escaping them, and 7 does so for a batch
  // file.
  std::string argument(const Word& word, bool is_for_batch_file) {
    if (!word.expansion.empty()) {
      require(is_made_of(word.text, "-="));
      return word.text.empty() ? word.expansion : "\"" + word.text + word.expansion + "\"";
    }
    const std::string& text = word.text;
    const bool has_space = contains(text, " ");
    require(!text.empty() && text != "--%" && !(has_space && text.ends_with('\\')) &&
            std::ranges::none_of(text, [](unsigned char byte) { return byte < ' '; }));
    require(!is_for_batch_file || text.find_first_of("&|<>^%()!") == std::string::npos);
    require(!contains(text, "\"") || (is_for_batch_file && !has_space && !contains(text, "\\")));
    return may_stand_bare(text) ? text : powershell_quote(replace_all(text, "\"", "\\\""));
  }

  std::string command() {
    std::string variables;
    auto name = word();
    for (; name && contains(name->text, "="); name = word()) {
      const std::size_t sign = name->text.find('=');
      require(is_made_of(name->text.substr(0, sign), "_") && name->expansion.empty());
      variables += fmt::format("$env:{} = {}; ", name->text.substr(0, sign),
                               powershell_quote(name->text.substr(sign + 1)));
    }
    if (!name) {
      require(variables.empty());
      return "";
    }
    require(may_stand_bare(name->text) && !is_one_of(name->text, {"export", "if", "printf"}));
    std::string text = name->text;
    while (const auto next = word()) {
      text += " " + argument(*next, is_one_of(name->text, {"az", "gcloud"}));
    }
    // In another process, or the variables would stay set.
    return variables.empty() ? text : fmt::format("powershell {{ {}{} }}", variables, text);
  }

  std::string pipeline() {
    std::string text = command();
    while (take("| ")) {
      text += " | " + command();
    }
    if (take("> ")) {  // in release 5.1, that would write UTF-16
      text += " | Set-Content " + argument(word().value_or(Word{}), false);
    }
    return text;
  }

  std::string_view rest_;
  bool is_exact_ = true;
};

}  // namespace

// PowerShell takes the typographic single quotes for plain ones.
std::string powershell_quote(std::string_view text) {
  std::string doubled{text};
  for (const std::string_view quote : {"'", "‘", "’", "‚", "‛"}) {
    doubled = replace_all(doubled, quote, fmt::format("{0}{0}", quote));
  }
  return "'" + doubled + "'";
}

std::string as_powershell(std::string_view commands) {
  return Translator{commands}.lines().value_or(
      "# needs a POSIX shell, such as Git Bash: " +
      replace_all(replace_all(trim_end(commands, "\n"), "\r", " "), "\n", "\n# "));
}

}  // namespace k8s_auth
