#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "doctor/report/parts.h"
#include "k8s_auth/doctor/report/report.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// `origin` for a report whose heading already says which Secret or context it is.
std::string short_origin(std::string_view origin, const Examination& result) {
  const std::string_view kind = split(result.source, ' ').front();
  std::string text{origin};
  if (kind == "Secret" || kind == "context") {
    for (const std::string_view part : {"env", "args"}) {
      text = replace_all(text, fmt::format("the {} of {}", part, result.source),
                         fmt::format("the {}'s {}", kind, part));
    }
  }
  return text;
}

// "the Secret's env", out of "AZURE_CLIENT_ID in the env of Secret …".
std::string place_of(const Value& value, const Examination& result) {
  constexpr std::size_t kJoint = std::string_view{" in "}.size();
  if (value.source.empty() || !value.origin.starts_with(value.source)) {
    return value.origin;
  }
  if (value.origin.size() <= value.source.size() + kJoint) {
    return "the command line";
  }
  return replace_all(short_origin(value.origin.substr(value.source.size() + kJoint), result),
                     "the process environment", "the environment");
}

std::string label_of(const Reading& reading) {
  return reading.value.source.empty() ? reading.name : reading.value.source;
}

std::string value_of(const Value& value) { return value ? value.text : "(empty)"; }

std::string hiding(const Reading& reading, const Value& loser) {
  return loser.source == label_of(reading) ? "  hides" : "  hides " + loser.source;
}

std::vector<Page::Row> rows_with_origins(std::span<const Reading> settings,
                                         const Examination& result) {
  std::vector<Page::Row> rows;
  for (const Reading& reading : settings) {
    rows.push_back(
        {{{label_of(reading)}, {value_of(reading.value)}}, place_of(reading.value, result)});
    for (const Value& loser : reading.hidden) {
      rows.push_back({{{.text = hiding(reading, loser), .colour = Colour::kDim},
                       {.text = value_of(loser), .colour = Colour::kDim}},
                      place_of(loser, result)});
    }
  }
  return rows;
}

// On a narrow terminal, each origin heads its settings.
void put_under_origins(std::span<const Reading> settings, const Examination& result,
                       std::size_t indent, Page& page) {
  std::vector<std::string> places;
  std::size_t width = 0;
  for (const Reading& reading : settings) {
    width = std::max(width, width_of(label_of(reading)) + kGutter);
    if (std::string place = place_of(reading.value, result);
        std::ranges::count(places, place) == 0) {
      places.push_back(std::move(place));
    }
  }
  for (const std::string& place : places) {
    page.line({{.width = indent}}, place == "default" ? "by default" : "from " + place,
              Colour::kDim);
    for (const Reading& reading : settings) {
      if (place_of(reading.value, result) != place) {
        continue;
      }
      const Page::Cell margin{.width = indent + kGutter};
      page.line({margin, {label_of(reading), width}}, value_of(reading.value));
      for (const Value& loser : reading.hidden) {
        page.line({margin, {.text = hiding(reading, loser) + " ", .colour = Colour::kDim}},
                  fmt::format("{} from {}", value_of(loser), place_of(loser, result)),
                  Colour::kDim);
      }
    }
  }
}

// Each setting with its value, its origin and what it hides.
void put_settings(const Examination& result, std::size_t indent, Page& page) {
  std::vector<Reading> settings = result.settings;
  const std::size_t folded = std::erase_if(settings, [](const Reading& reading) {
    return reading.value.origin == "default" && reading.hidden.empty() && !log::is_verbose();
  });
  if (const auto rows = rows_with_origins(settings, result); page.fits(rows, indent)) {
    page.table(rows, indent);
  } else {
    put_under_origins(settings, result, indent, page);
  }
  if (folded > 0) {
    page.line({{.width = indent}}, fmt::format("-v also shows {}", counted(folded, "default")),
              Colour::kDim);
  }
}

constexpr std::size_t kMarkWidth = 6;
constexpr std::size_t kStepWidth = 12;
constexpr std::size_t kFactIndent = 8;

void put_facts(const Step& step, Page& page) {
  std::size_t width = kMarkWidth + kStepWidth - kFactIndent;
  for (const Fact& fact : step.facts) {
    width = std::max(width, width_of(fact.label) + kGutter);
  }
  for (const Fact& fact : step.facts) {
    page.line({{.width = kFactIndent}, {fact.label, width, Colour::kDim}}, fact.text);
  }
}

// Each finding is told once, after the steps.
std::string pointer_to_findings(const Step& step) {
  const Status status = step.status();
  const auto count = std::ranges::count(step.diagnostics, status, status_of);
  return fmt::format("{}, below", counted(static_cast<std::size_t>(count),
                                          status == Status::kFailure ? "error" : "warning"));
}

void put_step(std::string_view name, const Step& step, Page& page) {
  const Status status = step.status();
  page.line({{mark_of(status), kMarkWidth, colour_of(status)},
             {std::string{name}, kStepWidth, Colour::kBold}},
            status == Status::kPass ? step.summary : pointer_to_findings(step));
  if (status == Status::kWarning && !step.summary.empty()) {
    page.line({{.width = kMarkWidth + kStepWidth}}, step.summary, Colour::kDim);
  }
}

// For a person, the cluster's refusal is only a warning, but it is what they came for.
std::vector<const Diagnostic*> gravest_first(const Examination& result) {
  std::vector<const Diagnostic*> all;
  for (const auto& [name, step] : result.steps) {
    for (const Diagnostic& diagnostic : step.diagnostics) {
      all.push_back(&diagnostic);
    }
  }
  std::ranges::stable_sort(all, {}, [](const Diagnostic* each) {
    if (each->is_fault()) {
      return 0;
    }
    return each->code == Exit::kClusterForbidden ? 1 : 2;
  });
  return all;
}

void put_diagnostics(const Examination& result, Page& page) {
  for (const Diagnostic* diagnostic : gravest_first(result)) {
    put_headline("", *diagnostic, page);
    for (const Detail& detail : details_of(*diagnostic)) {
      if (detail.text != result.source) {
        put_detail(detail.label, short_origin(detail.text, result), page);
      }
    }
    for (const Block& block : diagnostic->blocks) {
      page.block(block);
    }
  }
}

}  // namespace

void report_one(const Examination& result, Page& page) {
  page.line({{.text = result.name + "  ", .colour = Colour::kBold}}, result.server);
  if (result.source != result.name) {
    page.line({},
              result.source + (result.project.empty() ? "" : ", of the project " + result.project),
              Colour::kDim);
  }
  page.gap();
  for (const auto& [name, step] : result.steps) {
    put_step(name, step, page);
    if (name == "settings") {
      put_settings(result, kFactIndent, page);
    }
    put_facts(step, page);
  }
  if (!result.unchecked.empty()) {
    page.line({{"skip", kMarkWidth, Colour::kDim}, {"the rest", kStepWidth, Colour::kDim}},
              result.unchecked, Colour::kDim);
  }
  put_diagnostics(result, page);
  if (result.status() == Status::kPass) {
    page.gap();
    page.line({},
              result.unchecked.empty() ? "No problem found."
                                       : "No problem found. Some steps were skipped.",
              Colour::kGreen);
  }
}

}  // namespace k8s_auth::doctor
