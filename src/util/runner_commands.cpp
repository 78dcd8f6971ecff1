#include "k8s_auth/util/runner_commands.h"

#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth {
namespace {

// Replaces the second # of each `##WORD[`.
std::string escape_hashes(std::string_view text, std::string_view escape) {
  std::string result;
  for (auto at = text.find("##"); at != std::string_view::npos; at = text.find("##")) {
    std::size_t end = at + 2;
    while (end < text.size() && is_alphanumeric(text[end])) {
      ++end;
    }
    const bool is_command = text.substr(end, 1) == "[";
    result.append(text.substr(0, at + 1)).append(is_command ? escape : "");
    text.remove_prefix(at + (is_command ? 2 : 1));
  }
  return result.append(text);
}

}  // namespace

std::string without_runner_commands(std::string_view text) {
  std::string result;
  bool starts_line = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    result += starts_line && text.substr(at, 2) == "::" ? "\\x3a" : text.substr(at, 1);
    // GitHub also skips Unicode's spaces.
    starts_line = byte == '\n' || (starts_line && (byte <= ' ' || byte > 0x7F));
  }
  return escape_hashes(result, "\\x23");
}

std::string escape_runner_commands_in_strings(std::string_view text) {
  return escape_hashes(escape_controls_in_strings(text), "\\u0023");
}

}  // namespace k8s_auth
