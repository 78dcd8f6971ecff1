#include <fmt/core.h>

#include <algorithm>

#include "doctor/report/parts.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/doctor/report/report.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::size_t kCasesShown = 8;

// "clusters.yaml:12", out of "Secret aks-prod (clusters.yaml:12)".
std::string location_of(const Examination& result) {
  const std::string& source = result.source;
  const std::size_t open = source.find(" (");
  if (!source.starts_with("Secret ") || !source.ends_with(')') || open == std::string::npos) {
    return source;
  }
  return source.substr(open + 2, source.size() - open - 3);
}

void put_fleet_table(std::span<const Examination> results, std::span<const Cause> causes,
                     Page& page) {
  std::vector<std::vector<std::string>> numbers(results.size());
  for (std::size_t index = 0; index < causes.size(); ++index) {
    for (const std::size_t cluster : causes[index].clusters()) {
      numbers[cluster].push_back(fmt::format("#{}", index + 1));
    }
  }
  std::vector<Page::Row> rows{{.aside = "SOURCE"}};
  for (const char* title : {"RESULT", "CAUSE", "CLUSTER", "LOGIN"}) {
    rows.front().cells.push_back({.text = title, .colour = Colour::kDim});
  }
  const bool has_projects =
      std::ranges::any_of(results, [](const Examination& each) { return !each.project.empty(); });
  if (has_projects) {
    rows.front().cells.push_back({.text = "PROJECT", .colour = Colour::kDim});
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Examination& result = results[index];
    std::string mark = mark_of(result.status());
    if (result.exit() != Exit::kOk) {
      mark += fmt::format(" {}", static_cast<int>(result.exit()));
    }
    rows.push_back({{{.text = mark, .colour = colour_of(result.status())},
                     {join(numbers[index], " ")},
                     {result.name},
                     {std::string{trim(result.provider + " " + result.method)}}},
                    location_of(result)});
    if (has_projects) {
      rows.back().cells.push_back({result.project});
    }
  }
  page.table(std::move(rows), 0);
}

// The first case in full, and of the others what sets them apart.
void put_cause(std::size_t number, const Cause& cause, std::span<const Examination> results,
               Page& page) {
  const Diagnostic& first = cause.first();
  put_headline(fmt::format("#{} ", number), first, page);
  const std::vector<std::size_t> clusters = cause.clusters();
  std::vector<std::string> names;
  for (const std::size_t cluster :
       std::span{clusters}.first(std::min(clusters.size(), kCasesShown))) {
    names.push_back(results[cluster].name);
  }
  std::string affected = join(names, ", ");
  if (clusters.size() > names.size()) {
    affected += fmt::format(" and {} more", clusters.size() - names.size());
  }
  put_detail("affects", affected, page);

  std::size_t variants = 0;
  for (const auto& [cluster, diagnostic] : cause.cases) {
    if (diagnostic->message != first.message && ++variants < kCasesShown) {
      put_detail("likewise", fmt::format("{}: {}", results[cluster].name, diagnostic->message),
                 page);
    }
  }
  for (const Detail& detail : details_of(first)) {
    const bool needs_owner =
        clusters.size() > 1 && detail.label != "help" && detail.label != "from";
    put_detail(detail.label,
               needs_owner ? fmt::format("{}: {}", names[0], detail.text) : detail.text, page);
  }
  const bool blocks_differ = std::ranges::any_of(cause.cases, [&](const Cause::Case& each) {
    return !std::ranges::equal(each.diagnostic->blocks, first.blocks, {}, &Block::text,
                               &Block::text);
  });
  if (blocks_differ) {
    put_detail("note", "what to paste differs, and --cluster NAME shows all of one cluster's",
               page);
  }
  for (const Block& block : first.blocks) {
    page.block({blocks_differ ? fmt::format("for {}, {}", names[0], block.caption) : block.caption,
                block.text, block.is_command});
  }
}

}  // namespace

void report_fleet(std::span<const Examination> results, Depth depth, std::size_t passed_over,
                  Page& page) {
  const std::vector<Cause> causes = group_by_cause(results);
  put_fleet_table(results, causes, page);
  for (std::size_t index = 0; index < causes.size(); ++index) {
    put_cause(index + 1, causes[index], results, page);
  }
  page.gap();
  std::string summary =
      fmt::format("{}: {} passed, {} with warnings, {} failed", counted(results.size(), "cluster"),
                  count_with(results, Status::kPass), count_with(results, Status::kWarning),
                  count_with(results, Status::kFailure));
  if (const std::size_t count = count_not_checked(results); count > 0) {
    summary += fmt::format("; {} of these not checked", count);
  }
  page.line({}, summary, Colour::kBold);
  if (passed_over > 0) {
    page.line({},
              fmt::format("Passed over {} with no cluster Secret.", counted(passed_over, "file")),
              Colour::kDim);
  }
  if (depth == Depth::kOffline) {
    page.line({}, "Checked offline: --connect logs in to each, and --cluster NAME details one.",
              Colour::kDim);
  }
}

}  // namespace k8s_auth::doctor
