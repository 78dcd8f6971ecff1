#include "k8s_auth/log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>

#include <algorithm>
#include <mutex>

#include "k8s_auth/data/json.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::log {
namespace {

struct LogState {
  bool verbose = false;
  bool json = false;
  Subject subject;
};

LogState& log_state() {
  static LogState state;
  return state;
}

// spdlog's own would hand a Windows console bytes, which it shows in its old code page.
class StderrSink : public spdlog::sinks::sink {
 public:
  void log(const spdlog::details::log_msg& record) override {
    const std::scoped_lock turn{turn_};
    write_all(kStderr, std::string{record.payload.data(), record.payload.size()} + "\n");
  }

  // A record comes laid out already, and nothing is buffered.
  void flush() override {}
  void set_pattern(const std::string& /*pattern*/) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter> /*formatter*/) override {}

 private:
  std::mutex turn_;
};

// Made on first use: a plain success logs nothing.
void write_record(spdlog::level::level_enum level, std::string_view record) {
  static spdlog::logger logger = [] {
    spdlog::logger made{"", std::make_shared<StderrSink>()};
    made.set_level(spdlog::level::debug);
    return made;
  }();
  const std::string safe = log_state().json ? escape_runner_commands_in_strings(record)
                                            : without_runner_commands(record);
  logger.log(level, spdlog::string_view_t{safe.data(), safe.size()});
}

Fields subject_fields() {
  const Subject& subject = log_state().subject;
  Fields fields{{"provider", escape_controls(subject.provider)},
                {"identity", escape_controls(subject.identity)},
                {"cluster", escape_controls(subject.cluster)}};
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  return fields;
}

Json json_record(std::string_view level, std::string_view message) {
  Json record{
      {"time", format_time(system_now())}, {"level", level}, {"msg", escape_controls(message)}};
  for (const auto& [name, text] : subject_fields()) {
    record[name] = text;
  }
  return record;
}

std::string as_json(std::string_view level, std::span<const Diagnostic> diagnostics) {
  Json record = json_record(level, diagnostics.front().message);
  if (level == "error") {
    record["code"] = static_cast<int>(diagnostics.front().code);
  }
  for (const Diagnostic& diagnostic : diagnostics) {
    record["diagnostics"].push_back(diagnostic_to_json(diagnostic));
  }
  return to_json_text(record);
}

// A provider's reply is mostly ids and times after its first sentence.
std::string abridged(const std::string& reply) {
  constexpr std::size_t kMostCharacters = 140;
  const std::vector<std::string_view> pieces = wrap(reply, kMostCharacters);
  return pieces.size() <= 1 || is_verbose() ? reply
                                            : fmt::format("{} ... (-v shows all)", pieces.front());
}

// Each line after the first is indented.
std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t kNarrowest = 40;
  constexpr std::size_t kWidest = 100;
  const std::size_t columns = terminal_width(kStderr);
  const std::size_t width = columns == 0 ? kWidest : std::clamp(columns, kNarrowest, kWidest);
  const auto pieces = wrap(text, width - indent);
  return join(std::vector<std::string>(pieces.begin(), pieces.end()),
              "\n" + std::string(indent, ' '));
}

std::string labelled(std::string_view label, Colour colour, std::string_view text) {
  return paint(label, colour, wants_colour(kStderr)) + ": " + wrapped(text, label.size() + 2);
}

std::string for_terminal(std::string_view level, std::span<const Diagnostic> diagnostics) {
  const bool is_error = level == "error";
  std::vector<std::string> lines;
  for (const Diagnostic& diagnostic : diagnostics) {
    lines.push_back(
        labelled(is_error ? fmt::format("error[{}]", static_cast<int>(diagnostic.code)) : "warning",
                 is_error ? Colour::kRed : Colour::kYellow, escape_controls(diagnostic.message)));
    for (const auto& [label, text] : details_of(diagnostic)) {
      lines.push_back(labelled(fmt::format("  {}", label),
                               label == "help" ? Colour::kCyan : Colour::kDim,
                               label == "reply" ? abridged(text) : text));
    }
    for (const Block& block : diagnostic.blocks) {
      lines.push_back(fmt::format("  {}\n\n{}\n", wrapped(escape_controls(block.caption) + ":", 2),
                                  text_of(block)));
    }
  }
  return join(lines, "\n");
}

std::string as_line(std::string_view level, std::span<const Diagnostic> diagnostics) {
  std::vector<std::string> subject;
  for (const auto& [name, text] : subject_fields()) {
    subject.push_back(fmt::format("{}={}", name, text));
  }
  std::vector<std::string> faults;
  for (const Diagnostic& diagnostic : diagnostics) {
    faults.push_back(to_line(diagnostic));
  }
  return fmt::format(
      "argocd-k8s-auth: {}{}{}: {}", level,
      level == "error" ? fmt::format("[{}]", static_cast<int>(diagnostics.front().code)) : "",
      subject.empty() ? "" : " (" + join(subject, " ") + ")", join(faults, " | "));
}

std::string render_report(std::string_view level, std::span<const Diagnostic> diagnostics) {
  if (log_state().json) {
    return as_json(level, diagnostics);
  }
  return is_terminal(kStderr) ? for_terminal(level, diagnostics) : as_line(level, diagnostics);
}

}  // namespace

void configure(bool verbose, bool json) {
  log_state().verbose = verbose;
  log_state().json = json;
}

bool is_verbose() { return log_state().verbose; }

void set_subject(Subject subject) { log_state().subject = std::move(subject); }

void write_debug(std::string_view message) {
  write_record(spdlog::level::debug, log_state().json
                                         ? to_json_text(json_record("debug", message))
                                         : "argocd-k8s-auth: debug: " + escape_controls(message));
}

void warning(const Diagnostic& diagnostic) {
  write_record(spdlog::level::warn, render_report("warning", {&diagnostic, 1}));
}

void failure(const Error& error) {
  write_record(spdlog::level::err, render_report("error", error.faults()));
}

void tell(std::string_view message) {
  write_record(spdlog::level::info, log_state().json ? to_json_text(json_record("info", message))
                                                     : escape_controls(message));
}

}  // namespace k8s_auth::log
