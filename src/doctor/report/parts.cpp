#include "doctor/report/parts.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace k8s_auth::doctor {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Colour colour_of(Status status) {
  constexpr std::array kColours{Colour::kGreen, Colour::kYellow, Colour::kRed};
  return kColours.at(static_cast<std::size_t>(status));
}

std::string mark_of(Status status) {
  constexpr std::array kMarks{"pass", "warn", "FAIL"};
  return kMarks.at(static_cast<std::size_t>(status));
}

void put_headline(std::string_view prefix, const Diagnostic& diagnostic, Page& page) {
  const Status status = status_of(diagnostic);
  const std::string kind = status == Status::kFailure
                               ? fmt::format("error {}", static_cast<int>(diagnostic.code))
                               : std::string{"warning"};
  page.gap();
  page.line({{.text = fmt::format("{}{}: ", prefix, kind), .colour = colour_of(status)}},
            diagnostic.message, Colour::kBold);
}

void put_detail(std::string_view label, std::string text, Page& page) {
  constexpr std::size_t kLabelWidth = 9;
  if (label.size() >= kLabelWidth) {
    text = fmt::format("{} {}", std::exchange(label, "note"), text);
  }
  page.line({{.width = kGutter},
             {std::string{label}, kLabelWidth, label == "help" ? Colour::kCyan : Colour::kDim}},
            text);
}

}  // namespace k8s_auth::doctor
