#include "doctor/report/settings_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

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

std::vector<Page::Row> rows_with_origins(const Examination& result) {
  std::vector<Page::Row> rows;
  for (const Reading& reading : result.settings) {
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
void put_under_origins(const Examination& result, std::size_t indent, Page& page) {
  std::vector<std::string> places;
  std::size_t width = 0;
  for (const Reading& reading : result.settings) {
    width = std::max(width, width_of(label_of(reading)) + kGutter);
    if (std::string place = place_of(reading.value, result);
        std::ranges::count(places, place) == 0) {
      places.push_back(std::move(place));
    }
  }
  for (const std::string& place : places) {
    page.line({{.width = indent}}, place == "default" ? "by default" : "from " + place,
              Colour::kDim);
    for (const Reading& reading : result.settings) {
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

}  // namespace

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

void put_settings(const Examination& result, std::size_t indent, Page& page) {
  const std::vector<Page::Row> rows = rows_with_origins(result);
  if (page.fits(rows, indent)) {
    page.table(rows, indent);
  } else {
    put_under_origins(result, indent, page);
  }
}

}  // namespace k8s_auth::doctor
