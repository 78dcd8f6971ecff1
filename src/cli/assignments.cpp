#include "cli/assignments.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/settings/setting.h"
#include "k8s_auth/util/powershell.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

struct ShellForm {
  std::string_view opening;
  std::string_view quote_in_text;
  std::string (*quote)(std::string_view text);
};

std::string always_quoted(std::string_view text) {
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

ShellForm form_of(std::string_view format) {
  return format == "powershell" ? ShellForm{"$env:", "''", powershell_quote}
                                : ShellForm{"export ", R"('\'')", always_quoted};
}

bool sets_a_variable(std::string_view line, std::string_view opening) {
  line.remove_prefix(trim(line).starts_with(opening) ? line.find(opening) + opening.size() : 0);
  const std::string_view name = line.substr(0, std::min(line.find('='), line.find("<<")));
  return name != line && check_variable_name(trim_end(name, " ")).empty();
}

}  // namespace

bool is_assignment_format(std::string_view format) {
  return is_one_of(format, {"env", "powershell"});
}

std::string assignment_line(std::string_view format, std::string_view name,
                            std::string_view value) {
  const ShellForm form = form_of(format);
  return fmt::format("{}{}={}\n", form.opening, name, form.quote(value));
}

bool is_file_of_variables(std::string_view format, std::string_view text) {
  const auto lines = split(text, '\n');
  return std::ranges::any_of(lines,
                             [&](std::string_view line) {
                               return sets_a_variable(line, form_of(format).opening);
                             }) ||
         std::ranges::all_of(lines, [](std::string_view line) {
           return trim(line).empty() || trim(line).starts_with('#');
         });
}

std::string with_variable(std::string text, std::string_view format, const std::string& name,
                          std::string_view value) {
  const ShellForm form = form_of(format);
  const std::string line{without_final_newline(assignment_line(format, name, value))};
  const std::string opening = fmt::format("{}{}='", form.opening, name);
  const std::size_t start = ("\n" + text).rfind("\n" + opening);
  if (start != std::string::npos) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string rest = replace_all(
        text.substr(start + opening.size(), end - start - opening.size()), form.quote_in_text, "");
    const std::string later = text.substr(end);
    if (!rest.empty() && rest.find('\'') == rest.size() - 1 && !contains(later, name + "=") &&
        !contains(later, name + " =")) {
      return text.replace(start, end - start, line);
    }
  }
  const char* line_break = contains(text, "\r\n") ? "\r\n" : "\n";
  return text + (text.empty() || text.ends_with('\n') ? "" : line_break) + line + line_break;
}

}  // namespace k8s_auth::cli
