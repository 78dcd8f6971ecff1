#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "cluster/objects.h"
#include "cluster/report.h"
#include "cluster/rights.h"
#include "cluster/secret_edits.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

// Ending the old credential. A lasting token is not sent before it has been ended, because the
// cluster would record that as its last use.
namespace k8s_auth::cluster {
namespace {

constexpr std::string_view kLastUsedLabel = "kubernetes.io/legacy-token-last-used";

// What a service account's token says of itself.
struct AccountToken {
  Secret value;
  std::string space;
  std::string account;
  std::string account_uid;
  std::string secret;  // whose deletion ends it. Empty if only the account's does

  [[nodiscard]] std::string user() const {
    return fmt::format("{}{}:{}", rbac::kAccountPrefix, space, account);
  }
};

AccountToken read_token(const Secret& token) {
  const Json claims = jwt_payload(token.reveal());
  const rbac::Subject subject = rbac::subject_for(text_at(claims, "sub"));
  const std::string uid = text_at(claims, "kubernetes.io/serviceaccount/service-account.uid");
  return {
      .value = token,
      .space = subject.space,
      .account = subject.name,
      .account_uid = uid.empty()
                         ? text_at(member(member(claims, "kubernetes.io"), "serviceaccount"), "uid")
                         : uid,
      .secret = text_at(claims, "kubernetes.io/serviceaccount/secret.name")};
}

bool is_refused(const Job& job, const Secret& token) {
  return job.open({.bearer_token = token}).read("/api").status == 401;
}

TimePoint time_of_switch(const Job& job) {
  const SavedCopy& saved = job.member.saved.value();
  const auto saved_at =
      parse_time(text_at(member(saved.object(), "metadata"), "creationTimestamp"));
  return saved.switched_at().value_or(
      std::max(time_of_config(job.member.secret), saved_at).value_or(TimePoint{}));
}

void add_signs_on_hub(Job& job, const AccountToken& token, std::vector<std::string>& signs) {
  for (const Member& other : job.fleet.hub.members()) {
    const bool is_retired_too = std::ranges::count(job.fleet.chosen, &other) > 0 &&
                                other.stage() == doctor::Stage::kMigrated;
    // Every cluster has an argocd-manager, so only its uid tells one account from another.
    const bool shares =
        std::ranges::any_of(other.stored, [&](const doctor::StoredCredential& each) {
          return !each.token.empty() && (each.token.reveal() == token.value.reveal() ||
                                         (!token.account_uid.empty() &&
                                          read_token(each.token).account_uid == token.account_uid));
        });
    if (shares && is_retired_too && other.handle != job.member.handle) {
      job.on_hub(fmt::format("check the new login of {}, which had this token too", other.handle),
                 [&job, &other] { prove_sharer(job.fleet, other); });
    } else if (shares && !is_retired_too) {
      signs.push_back(fmt::format(
          "the cluster {} has a token of that account too: migrate it, and retire both together",
          other.handle));
    }
  }
  for (const KubeClient* client : {&job.hub.client(), &job.admin.value().client()}) {
    const Fields headers = client->request("GET", "").headers;
    if (std::ranges::count(headers, "Bearer " + token.value.reveal(), &Fields::value_type::second) >
        0) {
      signs.emplace_back("a context that this command uses logs in with that token");
    }
  }
}

void add_signs_in_cluster(const Job& job, const AccountToken& token,
                          std::vector<std::string>& signs) {
  constexpr std::chrono::minutes kLastRequests{10};  // Argo CD's own, after the switch
  const KubeApi& api = job.admin.value();
  for (const Json& secret :
       api.list(core_path(token.space, "secrets"),
                {{"fieldSelector", "type=kubernetes.io/service-account-token"}})) {
    const std::string name = name_in(secret);
    const std::string day = label_in(secret, kLastUsedLabel);
    if (annotation_in(secret, "kubernetes.io/service-account.name") != token.account) {
      continue;
    }
    if (name != token.secret) {
      signs.push_back(fmt::format(
          "the Secret {}/{} holds another token of that account: delete it if nothing needs it",
          token.space, name));
    } else if (parse_time(day + "T00:00:00Z") > time_of_switch(job) + kLastRequests) {
      signs.push_back(fmt::format(
          "the token was last used on {}, after Argo CD gave it up: once that user has "
          "moved, clear the date with `{}`",
          day,
          for_users_shell(fmt::format("kubectl -n {} label secret {} {}-", shell_quote(token.space),
                                      shell_quote(name), kLastUsedLabel))));
    }
  }
  for (const Json& pod :
       api.list(core_path(token.space, "pods"),
                {{"fieldSelector", "spec.serviceAccountName=" + token.account}})) {
    signs.push_back(fmt::format("the pod {}/{} runs as that account", token.space, name_in(pod)));
  }
}

// The object whose deletion ends the token. Nothing if it has ended. The token's claims are
// anyone's to write, so the cluster has to bear them out.
std::optional<Json> source_of_token(const Job& job, const AccountToken& token) {
  const KubeApi& api = job.admin.value();
  if (!token.secret.empty()) {
    const auto secret = api.find(core_path(token.space, "secrets/" + percent_encode(token.secret)));
    return secret && value_in(*secret, "token") == token.value.reveal() ? secret : std::nullopt;
  }
  if (is_refused(job, token.value) ||
      who_is(job.open({.bearer_token = token.value})).name != token.user()) {
    return std::nullopt;
  }
  return api.find(core_path(token.space, "serviceaccounts/" + percent_encode(token.account)));
}

void plan_deletion(Job& job, const AccountToken& token, const std::string& new_subject) {
  if (!job.admin) {
    fail({.code = Exit::kMissing,
          .message = "the Secret's login was not chosen by `cluster migrate`, so it is not run to "
                     "end the token",
          .help = "give a context for the cluster, with --admin-context or --admin-kubeconfig"});
  }
  const std::optional<Json> source = source_of_token(job, token);
  if (!source) {
    return;
  }
  std::vector<std::string> signs;
  add_signs_on_hub(job, token, signs);
  add_signs_in_cluster(job, token, signs);
  if (token.secret.empty() && token.user() == new_subject) {
    signs.emplace_back("the new login presents that account's tokens");
  }
  if (!signs.empty()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("something else may use the service account {}/{}", token.space,
                                 token.account),
          .notes = std::move(signs),
          .help = fmt::format(
              "settle each of those; or leave the token valid, and delete only the {} on the hub",
              title_of(job.member.saved.value().object()))});
  }
  job.on_hub("note in the saved copy that the way back is closing", [&job] {
    job.member.saved.value().advance(job.hub, SavedCopy::State::kRetiring, time_of_switch(job));
  });
  job.on_cluster(fmt::format("delete the {}, which ends the token", title_of(*source)),
                 [&job, object = *source] { job.admin.value().remove(path_of(object), object); });
}

void plan_refusal(Job& job, const doctor::StoredCredential& credential) {
  const bool is_ours_to_end = credential.revocation == doctor::Revocation::kInCluster;
  job.on_cluster(
      "check that it refuses the old token", [&job, token = credential.token, is_ours_to_end] {
        if (!job.wait_for(is_ours_to_end ? job.fleet.order.patience : Milliseconds{},
                          [&] { return is_refused(job, token); })) {
          fail({.code = Exit::kInvalid,
                .message = "the cluster still accepts the old token, so the saved copy is kept",
                .help = is_ours_to_end ? "check that the API server does not have "
                                         "--service-account-lookup=false, and run the command again"
                                       : "it is no service account's token: revoke it where it was "
                                         "issued, and run the command again"});
        }
      });
}

void explain_certificate(Job& job, const doctor::StoredCredential& credential, const Cluster& old) {
  Diagnostic warning{
      .message = fmt::format(
          "Kubernetes cannot revoke a client certificate, so any copy of this one works until {}",
          credential.expires_at ? format_time(*credential.expires_at) : "it expires"),
      .notes = {"`argocd cluster add` also made the service account argocd-manager and a token for "
                "it, which Argo CD did not store; that can be deleted"},
      .help = "to end it sooner, replace the cluster's client CA"};
  try {
    rbac::User user = who_is(job.open(old));
    std::erase(user.groups, "system:authenticated");
    warning.notes.insert(
        warning.notes.begin(),
        std::ranges::count(user.groups, "system:masters") > 0
            ? fmt::format("its user, {}, is in system:masters, whose rights cannot be taken away",
                          user.name)
            : fmt::format("its rights can be revoked, by removing the user {}{} from their "
                          "bindings, if nobody else needs those",
                          user.name,
                          user.groups.empty() ? "" : " and the groups " + join(user.groups, ", ")));
  } catch (const ApiError& error) {
    if (error.code() == Exit::kClusterUnauthorized) {
      return;
    }
  }
  job.warn(std::move(warning));
}

}  // namespace

void plan_retirement(Job& job) {
  const doctor::Stage stage = job.member.stage();
  if (stage == doctor::Stage::kStored || stage == doctor::Stage::kLeftover) {
    fail({.code = Exit::kInvalid,
          .message = "the Secret still holds " + describe(job.member.stored.front()),
          .help = fmt::format("run `{}` first", job.command("migrate"))});
  }
  if (!job.member.saved) {
    job.plan.headline = "nothing to do: it stores no credential";
    return;
  }
  if (job.member.saved->state() == SavedCopy::State::kReturning && !job.member.secret.is_null()) {
    fail({.code = Exit::kInvalid,
          .message = "a rollback of this cluster has begun",
          .help =
              fmt::format("finish it, or give it up with `{} --apply`", job.command("migrate"))});
  }
  const Cluster old = read_cluster_secret(job.member.saved->old_secret(), "saved");
  const std::vector<doctor::StoredCredential> stored = doctor::stored_credentials(old);
  job.plan.headline = stored.empty() ? "drop the saved copy" : "end " + describe(stored.front());
  job.connect(old);
  const std::string new_subject = prove_new_login(job);

  std::set<std::string> seen;
  for (const doctor::StoredCredential& each : stored) {
    if (!seen.insert(each.field + each.token.reveal()).second) {
      continue;  // an annotation repeats it
    }
    if (each.revocation == doctor::Revocation::kImpossible) {
      explain_certificate(job, each, old);
    } else if (each.token.empty()) {
      job.warn({.message = fmt::format("this command cannot end {}", describe(each)),
                .help = "revoke it where it was issued"});
    } else {
      if (each.revocation == doctor::Revocation::kInCluster) {
        plan_deletion(job, read_token(each.token), new_subject);
      }
      plan_refusal(job, each);
    }
  }
  job.on_hub("delete the saved copy, the " + title_of(job.member.saved->object()), [&job] {
    const Json& object = job.member.saved.value().object();
    job.hub.remove(path_of(object), object);
  });
}

}  // namespace k8s_auth::cluster
