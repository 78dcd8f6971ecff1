#include <fmt/core.h>

#include "cluster/objects.h"
#include "cluster/rights.h"
#include "cluster/secret_edits.h"
#include "k8s_auth/kube/cluster_secret.h"

// Proving, before the old credential ends, that Argo CD can do without it.
namespace k8s_auth::cluster {
namespace {

// We log in with the operator's rights, which says nothing about Argo CD's.
void require_access_of_argocd(Job& job, const NewLogin& login) {
  Hub& hub = job.fleet.hub;
  require_program(hub.workloads(), login.cluster.exec.value().command);
  for (const std::string& account :
       login.account.empty() ? std::vector<std::string>{} : accounts_of(hub.workloads())) {
    const rbac::User user{fmt::format("{}{}:{}", rbac::kAccountPrefix, hub.space(), account),
                          {"system:serviceaccounts", "system:serviceaccounts:" + hub.space()}};
    const rbac::Action action{"create", {"", "serviceaccounts/token"}, login.account};
    const Response response =
        job.hub.ask_review(rbac::kReviewApi, "SubjectAccessReview",
                           rbac::access_question(action, login.account_space, user));
    if (response.status != 403 &&
        !is_true_at(member(api_reply(response, "what Argo CD may do"), "status"), "allowed")) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("Argo CD's account {} may not request the token of {}", account,
                                   login.account),
            .help = fmt::format("grant that again, or run `{} --apply` and migrate anew",
                                job.command("rollback"))});
    }
  }
}

}  // namespace

std::string prove_new_login(Job& job) {
  const Member& member = job.member;
  const SavedCopy& saved = member.saved.value();
  std::string subject;
  if (saved.has_own_login() &&
      (member.secret.is_null() || have_same_login(member.secret, saved.new_secret()))) {
    const NewLogin login = login_in(job, saved.new_secret());
    subject = login.subject();
    if (!member.secret.is_null()) {
      require_access_of_argocd(job, login);
    }
    if (!member.secret.is_null() || !job.admin) {
      log_in(job, login);
      job.plan.headline += "; Argo CD's login is now " + who_is(job.new_one.value()).name;
      job.admin = job.admin ? job.admin : job.new_one;
    }
  }
  if (!member.secret.is_null()) {
    const auto witness = witness_for(job.fleet.hub.applications(), member.cluster);
    job.on_hub(witness
                   ? fmt::format("check that Argo CD can refresh the application {}", witness->name)
                   : "check that the Secret is unchanged",
               [&job, witness] {
                 confirm_login(job, witness, [] { return "the old credential was left as it is"; });
                 if (!have_same_login(job.hub.get(path_of(job.member.secret)), job.member.secret)) {
                   fail({.code = Exit::kInvalid,
                         .message = "someone has changed the Secret meanwhile",
                         .help = "run the command again"});
                 }
               });
  }
  return subject;
}

void prove_sharer(const Fleet& fleet, const Member& other) {
  Job job{fleet, other};
  try {
    job.connect(read_cluster_secret(other.saved.value().old_secret(), "saved"));
    prove_new_login(job);
    for (const Step& step : job.plan.steps) {
      step.act();
    }
  } catch (Error& error) {
    error.first().origin = "the cluster " + other.handle;
    throw;
  }
}

}  // namespace k8s_auth::cluster
