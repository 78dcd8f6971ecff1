// A Windows program gets its arguments as one line, and splits it by itself.
#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

std::string interpreter() { return in_folder(system_folder(), "cmd.exe"); }

// For between quotes. Backslashes are text unless a quote follows them, as one does at the end.
std::string with_escapes(std::string_view argument) {
  std::string text;
  std::size_t backslashes = 0;
  for (const char character : argument) {
    text.append(character == '"' ? backslashes + 1 : 0, '\\').push_back(character);
    backslashes = character == '\\' ? backslashes + 1 : 0;
  }
  return text.append(backslashes, '\\');
}

bool needs_no_quotes(std::string_view argument) {
  return !argument.empty() && is_made_of(argument, "-_./:@+");
}

// /d keeps out what the registry would have it run first, and /v:off makes ! plain text.
CommandLine through_interpreter(const std::string& line) {
  return {interpreter(), fmt::format(R"(cmd.exe /d /e:on /v:off /s /c "{}")", line)};
}

// Between quotes, cmd.exe takes all else as text. It has no escape for these there, and a batch
// file that passes its arguments on has them read again.
void refuse_what_cmd_would_read(std::string_view word, const Program& program) {
  if (std::ranges::any_of(
          word, [](unsigned char each) { return each == '"' || each == '%' || each < ' '; })) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("{} is a batch file, so neither its path nor an argument may hold "
                                 "a double quote, a % or a control character",
                                 program.name),
          .help =
              "cmd.exe would act on it; remove it from the setting that supplies it, such as by "
              "giving an id in place of a name"});
  }
}

}  // namespace

std::vector<std::string> shell_arguments(const std::string& line) {
  return {interpreter(), "/c", line};
}

CommandLine command_line_for(const std::string& path, const Program& program) {
  if (program.arguments == shell_arguments(program.arguments.back())) {
    return through_interpreter(program.arguments.back());
  }
  // This also drops dots and spaces at the end, which would hide a batch file's ending.
  const std::string application = narrow(native_path(path));
  const std::string name = to_lower(application);
  const bool is_batch_file = name.ends_with(".cmd") || name.ends_with(".bat");
  std::vector<std::string> words = program.arguments;
  words.front() = application;
  for (std::string& word : words) {
    if (is_batch_file) {
      refuse_what_cmd_would_read(word, program);
    }
    word = needs_no_quotes(word) ? word : "\"" + with_escapes(word) + "\"";
  }
  return is_batch_file ? through_interpreter(join(words, " "))
                       : CommandLine{application, join(words, " ")};
}

}  // namespace k8s_auth
