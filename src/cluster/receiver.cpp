#include <fmt/core.h>

#include "cluster/rights.h"
#include "k8s_auth/doctor/api_server.h"
#include "k8s_auth/login/attempt.h"
#include "k8s_auth/login/receivers.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

// What the cluster, or its cloud, must be given so that it accepts the new login.
namespace k8s_auth::cluster {
namespace {

constexpr std::string_view kAuthenticationFile = "authentication.yaml";

trust::Trust trust_in_account(const Job& job, const NewLogin& login) {
  return {
      .issuer = job.fleet.hub.issuer(), .audience = login.audience, .subjects = {login.subject()}};
}

// What the cluster shows, and over that what the operator has told us.
trust::ApiServer describe_server(const Job& job) {
  trust::ApiServer server =
      job.admin ? doctor::ApiServerView{*job.admin}.settings() : trust::ApiServer{};
  const trust::ApiServer& told = job.fleet.order.api_server;
  server.version = told.version.empty() ? server.version : told.version;
  server.flags = told.flags ? told.flags : server.flags;
  server.configuration = told.configuration;
  server.oidc_ca_pem = told.oidc_ca_pem;
  return server;
}

// A fleet's files would drown the report, so they need --out.
void add_file(Job& job, std::string_view name, const std::string& text, Diagnostic& advice) {
  job.plan.files.push_back({std::string{name}, text});
  if (!job.fleet.order.write_file && job.fleet.chosen.size() == 1) {
    advice.blocks.push_back({std::string{name}, text});
  }
}

void plan_api_server(Job& job, const NewLogin& login, Diagnostic& advice) {
  trust::Trust wanted = trust_in_account(job, login);
  wanted.subjects = subjects_to_trust(job, login);
  const trust::Authentication file =
      trust::authentication_configuration(wanted, describe_server(job));
  job.expected_user = file.users.empty() ? "" : file.users.front();
  advice.notes = file.notes;
  advice.help = "give its API server " + job.file_place(kAuthenticationFile);
  advice.blocks = trust::open_keys(wanted.issuer, "kubectl" + job.fleet.order.context_flags);
  add_file(job, kAuthenticationFile, file.text, advice);
}

void plan_cloud(Job& job, const NewLogin& login, WriteRecipe write, Diagnostic& advice) {
  Attempt attempt{Settings{}, job.fleet.deadline, true};
  attempt.configure(nullptr, &login.cluster);
  trust::Order order{
      .trust = [&](const std::string& /*audience*/,
                   const std::string& /*source*/) { return trust_in_account(job, login); },
      .host = parse_url(job.member.cluster.server).value_or(Url{}).host};
  // We bind the rights ourselves, unless the user's name changes with each login.
  if (login.provider->steady_name != nullptr && !contains(login.text(), "--session-name") &&
      should_have_all_rights(job)) {
    order.rights = {.role = "cluster-admin", .namespaces = job.member.cluster.namespaces};
  }
  const trust::Recipe recipe = write(attempt.settings(), attempt.io(), order);
  job.plan.files.push_back({"trust.tf", recipe.terraform()});
  advice.help = "apply trust.tf, or run " + job.file_place("trust.sh");
  add_file(job, "trust.sh", recipe.script(), advice);
}

}  // namespace

Diagnostic plan_trust(Job& job, const NewLogin& login) {
  Diagnostic advice{
      .code = Exit::kClusterUnauthorized,
      .message = "the cluster does not trust the new login yet",
      .help = fmt::format("`{}` shows what to install",
                          for_users_shell("argocd-k8s-auth generate trust " + login.text()))};
  try {
    const WriteRecipe write = recipe_writer(*login.provider);
    if (!login.account.empty() && write != nullptr) {
      plan_cloud(job, login, write, advice);
    } else if (!login.account.empty() && login.provider->cloud == "jwt") {
      plan_api_server(job, login, advice);
    }
  } catch (const Error& error) {  // the trust may well be there, and only the login can tell
    const Diagnostic& obstacle = error.faults().front();
    advice.notes = obstacle.notes;
    advice.notes.insert(advice.notes.begin(), obstacle.message);
    advice.help = obstacle.help.empty() ? advice.help : obstacle.help;
    advice.blocks = obstacle.blocks;
  }
  if (!job.fleet.order.applies) {
    Diagnostic reminder = advice;
    reminder.message = "before --apply, the cluster must trust the new login";
    job.warn(std::move(reminder));
  }
  return advice;
}

}  // namespace k8s_auth::cluster
