#include "k8s_auth/doctor/explain/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "doctor/explain/client_messages.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::size_t kTopicWidth = 8;

struct Entry {
  std::string_view cloud;
  const KnownError* error;
};

// Providers of one cloud share a catalogue.
std::vector<Entry> catalogue_entries() {
  std::vector<Entry> entries;
  for (const Provider* provider : providers()) {
    for (const KnownError& error : provider->errors) {
      if (std::ranges::count(entries, &error, &Entry::error) == 0) {
        entries.push_back({provider->cloud, &error});
      }
    }
  }
  return entries;
}

void put_topic(std::string_view topic, std::string_view text, Page& page) {
  page.line({{.width = 2},
             {std::string{topic}, kTopicWidth, topic == "help" ? Colour::kCyan : Colour::kDim}},
            text);
}

void start_entry(const std::string& title, std::string_view text, Page& page) {
  if (!page.text().empty()) {
    page.gap();
  }
  page.line({{.text = title + ": ", .colour = Colour::kBold}}, text);
}

void put_exit(const ExitMeaning& exit, std::span<const Entry> entries, Page& page) {
  start_entry(fmt::format("exit {}", static_cast<int>(exit.code)), exit.meaning, page);
  if (!exit.advice.empty()) {
    put_topic("help", exit.advice, page);
  }
  std::map<std::string_view, std::vector<std::string>> codes;
  for (const auto& [cloud, error] : entries) {
    if (error->exit == exit.code && std::ranges::count(codes[cloud], error->code) == 0) {
      codes[cloud].emplace_back(error->code);
    }
  }
  for (const auto& [cloud, names] : codes) {
    put_topic(cloud, join(names, ", "), page);
  }
}

void put_entry(const Entry& entry, Page& page) {
  const KnownError& error = *entry.error;
  start_entry(
      fmt::format("{} ({}, exit {})", error.code, entry.cloud, static_cast<int>(error.exit)),
      error.cause, page);
  if (!error.clue.empty()) {
    put_topic("when", fmt::format("the provider's message contains `{}`", error.clue), page);
  }
  put_topic("help", error.remedy, page);
}

bool holds_word(std::string_view text, std::string_view word) {
  const auto is_part = [&](std::size_t at) {
    return at < text.size() && (is_alphanumeric(text[at]) || text[at] == '_');
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !is_part(at - 1)) && !is_part(at + word.size())) {
      return true;
    }
  }
  return false;
}

bool asks_about(std::string_view question, Exit code) {
  const std::string number = std::to_string(static_cast<int>(code));
  return question == number || holds_word(question, "exit code " + number) ||
         holds_word(question, "exit status " + number) || holds_word(question, "exit " + number) ||
         holds_word(question, "error " + number) || contains(question, "error[" + number + "]");
}

// A code of several words, such as "not found", could stand in anyone's message.
bool asks_about(std::string_view question, const Entry& entry) {
  const std::string_view code = entry.error->code;
  const bool is_distinct = !is_digit(code.front()) &&
                           (!contains(code, " ") || holds_word(to_lower(question), entry.cloud));
  return equals_ignoring_case(question, code) || fmt::format("AADSTS{}", question) == code ||
         (is_distinct && holds_word(question, code));
}

// A clue may have … in place of a name.
bool holds_clue(std::string_view text, std::string_view clue) {
  constexpr std::string_view kGap = "…";
  const std::string_view head = clue.substr(0, clue.find(kGap));
  const auto at = text.find(head);
  return at != std::string_view::npos &&
         (head == clue ||
          contains(text.substr(at + head.size()), clue.substr(head.size() + kGap.size())));
}

void put_client_message(std::string_view question, Page& page) {
  const std::string lower = replace_all(to_lower(question), "\\", "");  // a log escapes its quotes
  for (const ClientMessage& message : client_messages()) {
    for (const std::string_view clue : message.clues) {
      if (!clue.empty() && holds_clue(lower, to_lower(clue))) {
        start_entry(fmt::format("\"{}\"", clue), message.cause, page);
        put_topic("help", message.remedy, page);
        return;
      }
    }
  }
}

}  // namespace

void list_exit_codes(Page& page) {
  for (const ExitMeaning& exit : exit_meanings()) {
    page.line({{std::to_string(static_cast<int>(exit.code)), 4, Colour::kBold}}, exit.meaning);
  }
}

void explain(std::string_view question, Page& page) {
  question = trim(question);
  const std::vector<Entry> entries = catalogue_entries();
  for (const ExitMeaning& exit : exit_meanings()) {
    if (asks_about(question, exit.code)) {
      put_exit(exit, entries, page);
    }
  }
  std::vector<std::string_view> codes;
  for (const Entry& entry : entries) {
    codes.push_back(entry.error->code);
    if (!entry.error->code.empty() && asks_about(question, entry)) {
      put_entry(entry, page);
    }
  }
  if (page.text().empty()) {
    put_client_message(question, page);
  }
  if (!page.text().empty()) {
    return;
  }

  // The question may be a pasted log line, so it is not repeated. Numbers that are nearly the same
  // mean different things, so none is suggested for another.
  const auto likely =
      std::ranges::any_of(question, is_digit) ? std::nullopt : likely_meant(question, codes);
  fail({.code = Exit::kUsage,
        .message = "that holds no exit code, provider's code or client's message that we know",
        .help = likely ? fmt::format("did you mean {}?", *likely)
                       : "`explain` alone lists the exit codes, and `explain CODE` lists the "
                         "providers' codes behind one"});
}

}  // namespace k8s_auth::doctor
