#include "cli/client_error.h"

#include <fmt/core.h>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

constexpr std::size_t kLongestText = 520;
constexpr std::size_t kLongestCause = 240;
constexpr std::size_t kLongestProviderCode = 48;

std::string without_times(std::string text) {
  const std::size_t length = format_time({}).size();
  for (std::size_t at = 0; at + length <= text.size(); ++at) {
    if (text[at + length - 1] == 'Z' && parse_time(text.substr(at, length))) {
      text.replace(at, length, "[see the log]");
    }
  }
  return text;
}

// client-go would put a backslash before each double quote.
std::string for_quoting(std::string_view text) {
  return replace_all(escape_controls(without_times(std::string{text})), "\"", "'");
}

std::string shortened(std::string text, std::size_t limit) {
  if (text.size() > limit) {
    text.resize(limit - 3);
    text.resize(std::min(text.size(), text.rfind(' ')));
    text += "...";
  }
  return text;
}

std::string sentence(std::string text) {
  return text.ends_with('.') || text.ends_with('?') ? text : std::move(text) + ".";
}

std::string cause_of(const Diagnostic& fault) {
  std::string cause = shortened(for_quoting(fault.message), kLongestCause);
  // A server may put anything in the place of a code.
  if (!fault.provider_code.empty() && fault.provider_code.size() <= kLongestProviderCode &&
      is_made_of(fault.provider_code, "_.")) {
    cause += fmt::format(" ({})", fault.provider_code);
  }
  return cause;
}

}  // namespace

bool wants_client_error(const Settings& settings) {
  const ExecInfo info = read_exec_info(settings);
  // A script that a client runs inherits the variable, but asks for another output.
  const Value format = settings.peek(kOutput);
  const Value file = settings.peek(kOutputFile);
  const bool prints_for_client = (!format.is_flag() || format.text == kOutput.fallback) &&
                                 (!file.is_flag() || file.text == "-");
  return parse_switch(settings.peek(kErrorsToClient).text).value_or(false) && info.present &&
         !info.malformed && prints_for_client && !settings.peek(kClusterSecret);
}

std::string describe_for_client(const Error& error, std::string_view who) {
  const Diagnostic& fault = error.faults().front();
  const std::string cause = sentence(
      fmt::format("{} error {}: {}", kProgramName, static_cast<int>(fault.code), cause_of(fault)));
  const std::string remedy =
      fault.help.empty() ? "" : sentence(" Help: " + for_quoting(fault.help));

  std::vector<std::string> extras;
  if (!who.empty() && (fault.code == Exit::kRefused || fault.code == Exit::kUnknownIdentity)) {
    extras.push_back(sentence(" Identity: " + for_quoting(who)));
  }
  for (const Diagnostic& other : std::span{error.faults()}.subspan(1)) {
    extras.push_back(sentence(" Also: " + cause_of(other)));
  }
  std::string text = shortened(cause + remedy, kLongestText);
  for (const std::string& extra : extras) {
    text += text.size() + extra.size() <= kLongestText ? extra : "";
  }
  return text;
}

bool print_client_error(std::string_view text, const Settings& settings) {
  const std::string asked = read_exec_info(settings).api_version;
  const Json object{{"apiVersion", asked.empty() ? std::string{kExecApiV1Beta1} : asked},
                    {"kind", text}};
  return static_cast<bool>(write_all(kStdout, to_printed_json(object) + "\n"));
}

}  // namespace k8s_auth::cli
