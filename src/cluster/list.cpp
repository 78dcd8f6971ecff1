#include <fmt/core.h>

#include <algorithm>

#include "cluster/report.h"
#include "cluster/secret_edits.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::cluster {
namespace {

using doctor::Stage;
using doctor::StoredCredential;

// An unreadable Secret may store anything.
std::string_view stage_name(const Member& member) {
  return member.cluster.unreadable ? "unreadable" : doctor::name_of(member.stage());
}

// The verb of the command that takes the cluster further, or else what a person has to do.
std::string_view next_step(const Member& member) {
  const Cluster& cluster = member.cluster;
  if (cluster.unreadable) {
    return "doctor";
  }
  if (member.stage() == Stage::kDone) {
    return "";
  }
  if (member.stage() == Stage::kMigrated) {
    return member.saved.value().is_unfinished() && !member.secret.is_null() ? "migrate" : "retire";
  }
  if (cluster.is_in_cluster() && member.stored.front().copy.empty()) {
    return "edit the Secret";
  }
  return member.stage() == Stage::kStored && !cluster.has_static_credential()
             ? "use --identity-from"
             : "migrate";
}

std::string login_name(const Cluster& cluster) {
  if (!cluster.exec || cluster.has_static_credential() || cluster.is_in_cluster()) {
    return "";
  }
  const Provider* provider = counterpart_of(*cluster.exec);
  return std::string{provider != nullptr ? provider->cloud
                                         : base_name(split(cluster.exec->command, ' ').front())};
}

Json or_null(std::string_view text) { return text.empty() ? Json{} : Json(text); }

Json member_as_json(const Member& member) {
  Json stored = Json::array();
  for (const StoredCredential& each : member.stored) {
    stored.push_back({{"kind", each.kind},
                      {"field", each.field},
                      {"copy", or_null(each.copy)},
                      {"in_use", each.is_used},
                      {"ends", each.end()},
                      {"revocable", doctor::name_of(each.revocation)}});
  }
  return {{"name", member.handle},
          {"secret", member.secret.is_null() ? Json{} : Json(member.cluster.secret_name)},
          {"server", printable_url(member.cluster.server)},
          {"project", or_null(member.cluster.project)},
          {"managed_by", or_null(manager_of(member.secret, {}))},
          {"login", or_null(login_name(member.cluster))},
          {"stored", stored},
          {"stage", stage_name(member)},
          {"next", or_null(next_step(member))}};
}

// A cluster has a row for each credential.
void add_rows(const Member& member, std::vector<doctor::Page::Row>& rows) {
  const Colour colour = member.stage() == Stage::kDone && !member.cluster.unreadable
                            ? Colour::kGreen
                            : Colour::kYellow;
  const auto or_dash = [](std::string_view text) { return std::string{text.empty() ? "-" : text}; };
  std::vector<doctor::Page::Cell> cells{{member.handle},
                                        {or_dash(member.cluster.project)},
                                        {member.cluster.unreadable ? "unknown" : "nothing"},
                                        {"-"},
                                        {"-"},
                                        {.text = std::string{stage_name(member)}, .colour = colour},
                                        {or_dash(next_step(member))}};
  if (member.stored.empty()) {
    rows.push_back({cells});
  }
  for (const StoredCredential& each : member.stored) {
    cells[2].text = each.kind == doctor::kStoredLoginSecret ? each.field : std::string{each.kind};
    cells[3].text = each.end().substr(0, each.expires_at ? 10 : std::string::npos);
    cells[4].text = doctor::name_of(each.revocation);
    rows.push_back({cells, each.copy.empty() ? (each.is_used ? "" : "unused") : "in " + each.copy});
    cells.assign(cells.size(), {});
  }
}

}  // namespace

std::string describe(const StoredCredential& credential) {
  std::string text = fmt::format("a {}", credential.kind);
  if (credential.expires_at || credential.is_known_to_last) {
    text +=
        credential.expires_at ? " that is valid until " + credential.end() : " that never expires";
  }
  return credential.copy.empty() ? text : fmt::format("{}, in {}", text, credential.copy);
}

std::string report_list(const Fleet& fleet) {
  if (fleet.order.wants_json) {
    Json clusters = Json::array();
    for (const Member* each : fleet.chosen) {
      clusters.push_back(member_as_json(*each));
    }
    return to_printed_json({{"namespace", fleet.hub.space()}, {"clusters", clusters}}, 2) + "\n";
  }
  doctor::Page page = doctor::Page::for_stdout();
  if (fleet.chosen.empty()) {
    page.line({}, fmt::format("The namespace {} has no cluster Secret. If Argo CD is elsewhere, "
                              "give --context or -n.",
                              fleet.hub.space()));
    return page.text();
  }
  std::vector<doctor::Page::Row> rows{
      {{{"NAME"}, {"PROJECT"}, {"STORES"}, {"ENDS"}, {"REVOCABLE"}, {"STAGE"}, {"NEXT"}}}};
  for (const Member* each : fleet.chosen) {
    add_rows(*each, rows);
  }
  page.table(std::move(rows), 0);
  page.gap();
  page.line({}, fmt::format(
                    "Clusters with no stored credential: {} of {}.",
                    std::ranges::count_if(
                        fleet.chosen, [](const Member* each) { return next_step(*each).empty(); }),
                    fleet.chosen.size()));
  for (const std::string_view verb : {"migrate", "retire"}) {
    const auto first = std::ranges::find_if(
        fleet.chosen, [&](const Member* each) { return next_step(*each) == verb; });
    if (first != fleet.chosen.end()) {
      page.line({}, fmt::format("To see a plan: `{}`", fleet.order.advice(verb, (*first)->handle)));
    }
  }
  return page.text();
}

}  // namespace k8s_auth::cluster
