#include "k8s_auth/cluster/order.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "cluster/report.h"
#include "k8s_auth/doctor/fleet.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::cluster {
namespace {

struct Planner {
  Verb verb;
  std::string_view name;
  void (*plan)(Job&);
};

constexpr auto kPlanners = std::to_array<Planner>({{Verb::kAdd, "add", plan_addition},
                                                   {Verb::kMigrate, "migrate", plan_migration},
                                                   {Verb::kRollback, "rollback", plan_rollback},
                                                   {Verb::kRetire, "retire", plan_retirement}});

Member member_to_add(const Addition& addition) {
  const std::string typed =
      Layer{.assignments = addition.secret_flags}.value_of(generate::kName.flag);
  const std::string name = typed.empty() ? addition.context : typed;
  return {.cluster = {.name = name}, .handle = name};
}

// Leaves in the plan only the paths of the files that were written.
void write_files(Job& job, std::mutex& turn) {
  const std::scoped_lock lock{turn};
  for (const PlanFile& file : std::exchange(job.plan.files, {})) {
    if (job.fleet.order.write_file) {
      job.fleet.order.write_file(job.file_place(file.name), file.text);
      job.plan.files.push_back({job.file_place(file.name)});
    }
  }
}

Outcome run_job(const Fleet& fleet, const Member& member, std::mutex& turn) {
  const Order& order = fleet.order;
  const Planner& planner = *std::ranges::find(kPlanners, order.verb, &Planner::verb);
  Job job{fleet, member};
  Plan& plan = job.plan;
  plan.again = order.verb == Verb::kAdd ? order.addition.command_line
                                        : order.command_line(planner.name, job.member.handle);
  job.attempt(member.handle, [&] { planner.plan(job); });
  job.attempt(member.handle, [&] { write_files(job, turn); });
  if (order.applies && plan.fault() == nullptr) {
    plan.was_started = true;
    while (plan.done < plan.steps.size() &&
           job.attempt(plan.steps[plan.done].place, plan.steps[plan.done].act)) {
      ++plan.done;
    }
  }
  for (Step& step : plan.steps) {
    step.act = nullptr;
  }
  return {member.handle, printable_url(job.member.cluster.server), std::move(plan)};
}

// Each cluster is printed as it ends, so that a run which is cut short has told what it did. A mere
// plan keeps the clusters' order.
std::vector<Outcome> run_jobs(const Fleet& fleet) {
  const Order& order = fleet.order;
  std::vector<Outcome> outcomes(fleet.chosen.size());
  std::set<std::string> shown;
  const auto show = [&](const Outcome& outcome) {
    doctor::Page page = doctor::Page::for_stdout();
    report_plan(outcome, shown, page);
    print(order.wants_json ? "" : page.text());
  };
  std::mutex turn;
  std::atomic<std::size_t> next = 0;
  doctor::run_on_threads(std::min(order.jobs, outcomes.size()), [&] {
    for (std::size_t index = next++; index < outcomes.size(); index = next++) {
      outcomes[index] = run_job(fleet, *fleet.chosen[index], turn);
      if (order.applies) {
        const std::scoped_lock lock{turn};
        show(outcomes[index]);
      }
    }
  });
  if (!order.applies) {
    std::ranges::for_each(outcomes, show);
  }
  return outcomes;
}

}  // namespace

std::string Order::command_line(std::string_view next, std::string_view name) const {
  return fmt::format("argocd-k8s-auth cluster {}{}{}", next,
                     name.empty() ? "" : " " + shell_quote(name), hub_flags);
}

std::string Order::advice(std::string_view next, std::string_view name) const {
  return for_users_shell(command_line(next, name));
}

Exit carry_out(const Order& order, SettingsReader& settings) {
  Hub hub{order, settings};
  const Route route = read_route(settings);
  std::optional<AdminContexts> admins;
  if (order.verb != Verb::kAdd && AdminContexts::are_named(settings)) {
    admins.emplace(settings, route);
  }
  const Member added = member_to_add(order.addition);
  const Fleet fleet{.order = order,
                    .hub = hub,
                    .admins = admins ? &*admins : nullptr,
                    .chosen = order.verb == Verb::kAdd ? std::vector{&added} : hub.choose(order),
                    .settings = settings,
                    .route = route,
                    .deadline = settings.files().deadline()};
  if (order.verb == Verb::kList) {
    print(report_list(fleet));
    return Exit::kOk;
  }
  const std::vector<Outcome> outcomes = run_jobs(fleet);
  doctor::Page page = doctor::Page::for_stdout();
  report_totals(outcomes, order.applies, page);
  print(order.wants_json ? report_plans_as_json(outcomes, order.applies) : page.text());
  const auto failed = std::ranges::find_if(
      outcomes, [](const Outcome& each) { return each.plan.fault() != nullptr; });
  return order.applies && failed != outcomes.end() ? failed->plan.fault()->code : Exit::kOk;
}

}  // namespace k8s_auth::cluster
