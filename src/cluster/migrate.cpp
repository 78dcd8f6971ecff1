#include <fmt/core.h>

#include <algorithm>

#include "cluster/objects.h"
#include "cluster/report.h"
#include "cluster/rights.h"
#include "cluster/secret_edits.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cluster {
namespace {

NewLogin login_for_secret(const Job& job) {
  return choose_login(job, {{std::string{generate::kApiServer.flag}, job.member.cluster.server}});
}

void refuse_what_no_login_replaces(const Job& job) {
  const Cluster& cluster = job.member.cluster;
  const auto fault = std::ranges::find_if(cluster.diagnostics, &Diagnostic::is_fault);
  if (fault != cluster.diagnostics.end()) {
    fail(*fault);
  }
  if (cluster.is_in_cluster() && !job.member.stored.empty() &&
      job.member.stored.front().copy.empty()) {
    fail({.code = Exit::kInvalid,
          .message = "this is Argo CD's own cluster, for which it runs no plugin",
          .help = "give its pods' service accounts the rights, and remove the credential from the "
                  "Secret"});
  }
  if (job.member.stage() == doctor::Stage::kStored && !cluster.has_static_credential()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format(
              "the Secret's own login holds {}, and a Secret's login is never run with your rights",
              job.member.stored.front().field),
          .help = "keep that identity, and replace its secret with --identity-from, as "
                  "docs/identity.md shows"});
  }
}

// --upsert keeps only the settings that it is given.
std::string command_to_add_anew(const Job& job) {
  const Cluster& cluster = job.member.cluster;
  std::string command = fmt::format(R"(argocd-k8s-auth cluster add "${{CONTEXT:?}}" --upsert{})",
                                    job.fleet.order.context_flags + " -n " + job.fleet.hub.space());
  for (const auto& [flag, value] :
       Fields{{"name", cluster.name},
              {"project", cluster.project},
              {"namespace", join(cluster.namespaces, ",")},
              {"shard", value_in(job.member.secret, "shard")},
              {"cluster-resources", cluster.cluster_resources ? "true" : ""}}) {
    command += value.empty() ? "" : fmt::format(" --{}={}", flag, shell_quote(value));
  }
  return command;
}

std::vector<Right> read_old_rights(Job& job) {
  job.connect(job.member.cluster);
  job.old_one = job.open(job.member.cluster);
  rbac::User user;
  try {
    user = who_is(*job.old_one);
  } catch (Error& error) {
    if (error.code() == Exit::kClusterUnauthorized) {
      error.first().message =
          "the cluster refuses the stored credential, so its rights are unknown";
      error.first().help =
          "add the cluster anew, which gives all rights in the namespaces that Argo CD manages";
      error.first().blocks = {
          {"with CONTEXT set to a context for that cluster, this shows the plan",
           command_to_add_anew(job), true}};
    }
    throw;
  }
  job.plan.headline += ", of " + user.name;
  if (!job.admin) {
    job.admin = job.old_one;
  }
  return rights_of(job, user);
}

void plan_new_login(Job& job) {
  job.plan.headline = "replace " + describe(job.member.stored.front());
  const NewLogin login = login_for_secret(job);
  // A fault in one part leaves the others to be shown, and their files to be written.
  job.attempt(kHub, [&] { require_program(job.fleet.hub.workloads(), job.fleet.order.command); });
  job.attempt(kHub, [&] { plan_account(job, login); });
  std::vector<Right> rights;
  if (!job.attempt(job.member.handle, [&] { rights = read_old_rights(job); })) {
    job.admin.reset();
  }
  plan_rights(job, login, rights, plan_trust(job, login));
  plan_switch(job, without_credentials(job.member.secret, login.plugin()), true);
}

// An earlier run, or the Secret's manager, has made the switch.
void plan_rest(Job& job) {
  const SavedCopy& saved = job.member.saved.value();
  if (!job.fleet.order.login.empty() &&
      !have_same_login(without_credentials(job.member.secret, login_for_secret(job).plugin()),
                       job.member.secret)) {
    fail({.code = Exit::kInvalid,
          .message = "the cluster has been migrated to another login",
          .help = fmt::format("go back first, with `{} --apply`", job.command("rollback"))});
  }
  const bool can_confirm =
      witness_for(job.fleet.hub.applications(), job.member.cluster).has_value();
  if (saved.is_unfinished() || (saved.state() == SavedCopy::State::kSwitched && can_confirm)) {
    job.plan.headline = "finish the migration";
    plan_confirmation(job);
  } else {
    job.plan.headline = "nothing to do: it is migrated";
  }
}

void plan_leftovers(Job& job) {
  const Json wanted = without_credentials(job.member.secret, nullptr);
  job.plan.headline = "remove " + describe(job.member.stored.front());
  if (!job.member.saved || !job.member.saved->has_own_login()) {
    plan_switch(job, wanted, false);
  } else if (const std::string reason = why_not_ours(job); !reason.empty()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the Secret is not changed here, because {}", reason),
          .help = "remove the credential from the Secret's source"});
  } else {  // the copy that is there is the way back, so it stays
    job.on_hub("remove it from the " + title_of(wanted),
               [&job, wanted] { store_secret(job.hub, wanted); });
  }
}

}  // namespace

void plan_migration(Job& job) {
  const doctor::Stage stage = job.member.stage();
  if (job.member.secret.is_null() ||
      (stage == doctor::Stage::kDone && !job.member.saved && !job.member.cluster.unreadable)) {
    job.plan.headline = job.member.saved ? "nothing to do: only its saved copy is left"
                                         : "nothing to do: it stores no credential";
    return;
  }
  refuse_what_no_login_replaces(job);
  job.plan.next = job.command("retire") + " --apply";
  if (stage == doctor::Stage::kStored) {
    plan_new_login(job);
  } else if (stage == doctor::Stage::kLeftover) {
    plan_leftovers(job);
  } else {
    plan_rest(job);
  }
}

}  // namespace k8s_auth::cluster
