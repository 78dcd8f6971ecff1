#include "cluster/rights.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>

#include "cluster/objects.h"
#include "k8s_auth/kube/grant.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cluster {
namespace {

constexpr std::size_t kDifferencesShown = 5;

// Kubernetes lets every service account read some public keys. Argo CD needs none of them, and a
// credential that is limited to namespaces could not pass that right on.
bool is_role_of_all_accounts(const rbac::Role& role) {
  return role.name == "system:service-account-issuer-discovery" ||
         role.name == "system:cluster-trust-bundle-discovery";
}

bool is_right_of_all_accounts(const rbac::Action& action) {
  return action.url.starts_with(kDiscoveryPath) || action.url.starts_with(kKeysPath) ||
         action.resource.name == "clustertrustbundles";
}

// False if we may not list them.
bool add_rights(const KubeApi& api, std::string_view space, std::string_view plural,
                const rbac::User& user, std::set<Right>& rights) {
  const std::string path = api_path(fmt::format("{}/v1", rbac::kGroup), space, plural);
  try {
    api.list_pages(
        path, {}, fmt::format("for its {}", plural), [&](const Json& page, bool /*is_first*/) {
          for (const Json& item : array_at(page, "items")) {
            const rbac::Binding binding = rbac::parse_binding(item);
            if (binding.names(user) && !is_role_of_all_accounts(binding.role)) {
              rights.insert({binding.space, binding.role.name, binding.role.space.empty()});
            }
          }
        });
    return true;
  } catch (const ApiError& error) {
    if (!error.is_forbidden()) {
      throw;
    }
    return false;
  }
}

Json binding_for(const Right& right, const std::string& user) {
  rbac::Grant grant{.subjects = {rbac::subject_for(user)},
                    .role = right.role,
                    .edition = right.is_cluster_role ? 0 : 1};
  if (!right.space.empty()) {
    grant.namespaces = {right.space};
  }
  Json binding = rbac::grant_objects(grant).front();
  binding["roleRef"]["kind"] = right.is_cluster_role ? "ClusterRole" : "Role";
  binding.update(own_object(text_at(binding, "apiVersion"), text_at(binding, "kind"), right.space,
                            name_in(binding)));
  return binding;
}

std::string in_words(const std::string& space) {
  return space.empty() ? "cluster-wide" : "in the namespace " + space;
}

bool may(const KubeApi& api, const rbac::Action& action, const std::string& space) {
  const Json question = rbac::access_question(action, space);
  return is_true_at(api.review(rbac::kReviewApi, "SelfSubjectAccessReview", question), "allowed");
}

std::vector<rbac::Rule> rules_in(const KubeApi& api, const std::string& space) {
  return rbac::reviewed_rules(
      api.review(rbac::kReviewApi, "SelfSubjectRulesReview", rbac::rules_question(space)));
}

struct Differences {
  std::vector<std::string> fewer;
  std::vector<std::string> more;

  void add(bool is_lost, const rbac::Action& action, const std::string& space) {
    (is_lost ? fewer : more)
        .push_back(action.url.empty()
                       ? fmt::format("{} {}{}{} {}", action.verb, action.resource.text(),
                                     action.name.empty() ? "" : " ", action.name, in_words(space))
                       : fmt::format("{} {}", action.verb, action.url));
  }
  [[nodiscard]] std::size_t count() const { return fewer.size() + more.size(); }
};

// The rules only suggest where to look, since a cloud's authorizer lists none. The cluster's
// answer to each question decides.
void compare_in(const KubeApi& old_one, const KubeApi& new_one, const std::string& space,
                Differences& found) {
  const std::vector<rbac::Rule> had = rules_in(old_one, space);
  const std::vector<rbac::Rule> has = rules_in(new_one, space);
  std::vector<rbac::Action> questions{{"*", {"*", "*"}},
                                      {"list", {"", "pods"}},
                                      {"list", {"", "secrets"}},
                                      {"create", {"apps", "deployments"}}};
  for (const auto& lacking : {rbac::uncovered(has, had), rbac::uncovered(had, has)}) {
    std::ranges::copy_if(lacking, std::back_inserter(questions), [&](const rbac::Action& each) {
      return !is_right_of_all_accounts(each) && (space.empty() || each.url.empty()) &&
             std::ranges::count(questions, each) == 0;
    });
  }
  bool both_may_do_all = false;
  for (const rbac::Action& action : questions) {
    if (found.count() >= kDifferencesShown || (both_may_do_all && action.url.empty())) {
      continue;
    }
    const bool could = may(old_one, action, space);
    if (could != may(new_one, action, space)) {
      found.add(could, action, space);
    } else if (could && action == questions.front()) {
      both_may_do_all = true;
    }
  }
}

Differences compare_rights(const Job& job, const std::set<std::string>& spaces) {
  Differences found;
  const rbac::Action everything{"*", {"*", "*"}};
  for (const std::string& space : spaces) {
    if (job.old_one) {
      compare_in(*job.old_one, job.new_one.value(), space, found);
    } else if (!may(job.new_one.value(), everything, space)) {
      found.add(true, everything, space);
    }
  }
  return found;
}

// Where a binding names the user, as far as we may look. An earlier run may have made it.
std::set<std::string> spaces_bound_to(const Job& job, const std::string& user) {
  std::set<Right> held;
  add_rights(job.admin.value(), "", "clusterrolebindings", {user}, held);
  add_rights(job.admin.value(), "", "rolebindings", {user}, held);
  std::set<std::string> spaces;
  std::ranges::transform(held, std::inserter(spaces, spaces.end()), &Right::space);
  return spaces;
}

void require_rights(const Job& job, std::set<std::string> spaces, const std::string& user) {
  std::vector<std::string> beyond;
  for (const std::string& space : spaces_bound_to(job, user)) {
    if (job.old_one) {
      spaces.insert(space);
    } else if (!spaces.contains("") && !spaces.contains(space)) {
      beyond.push_back("act " + in_words(space));
    }
  }
  constexpr Seconds kSpreading{10};  // each API server learns of a new binding by itself
  Differences found;
  const bool has_all =
      job.wait_for(std::min<Milliseconds>(kSpreading, job.fleet.order.patience), [&] {
        found = compare_rights(job, spaces);
        return found.fewer.empty();
      });
  found.more.insert(found.more.end(), beyond.begin(), beyond.end());
  if (has_all && found.more.empty()) {
    return;
  }
  Diagnostic fault{.code = Exit::kClusterForbidden,
                   .message = fmt::format("the new identity has {} rights than it should",
                                          has_all ? "more" : "fewer"),
                   .notes = {"it is the user " + user},
                   .help = has_all ? "remove the binding or the cloud's role that gives it those, "
                                     "or use an identity of its own"
                                   : "give --admin-context, so that every binding can be seen and "
                                     "copied; what a cloud grants must be granted there"};
  if (!has_all && contains(user, "*")) {
    fault.help =
        "no binding can name a user that changes with each login: add --session-name to the login, "
        "or grant the rights in the cloud";
  }
  if (!found.fewer.empty()) {
    fault.notes.push_back("it may not " + join(found.fewer, "; "));
  }
  if (!found.more.empty()) {
    fault.notes.push_back("it may also " + join(found.more, "; "));
  }
  fail(std::move(fault));
}

// The user to bind. It has a * where the cloud makes up a part for each login.
std::string identify(Job& job, const NewLogin& login, const Diagnostic& untrusted) {
  std::string user;
  try {
    log_in(job, login);
    user = who_is(job.new_one.value()).name;
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (fault.origin != kHub && (fault.code == Exit::kClusterUnauthorized || is_refusal(fault))) {
      fault.message = fault.code == Exit::kClusterUnauthorized ? untrusted.message : fault.message;
      fault.help = untrusted.help;
      fault.notes.insert(fault.notes.end(), untrusted.notes.begin(), untrusted.notes.end());
      fault.blocks = untrusted.blocks;
    }
    throw;
  }
  // Were it shared, as when the cluster names users after their issuer, all would get the rights.
  if (user.empty() || user == "system:anonymous" ||
      (login.is_default && !contains(user, login.account))) {
    fail({.code = Exit::kInvalid,
          .message = "the cluster takes the new login for a user that is not this account's alone",
          .reply = user,
          .help = "have the API server take the user's name from the claim sub"});
  }
  return login.provider->steady_name != nullptr ? login.provider->steady_name(user) : user;
}

}  // namespace

rbac::User who_is(const KubeApi& api) {
  const Json reply = api_reply(api.ask_who_we_are(), "for a SelfSubjectReview");
  const Json& info = member(member(reply, "status"), "userInfo");
  rbac::User user{.name = text_at(info, "username")};
  for (const Json& group : array_at(info, "groups")) {
    user.groups.push_back(group.is_string() ? group.get<std::string>() : "");
  }
  return user;
}

std::vector<Right> rights_of(Job& job, const rbac::User& user) {
  rbac::User own = user;
  std::erase(own.groups, "system:authenticated");  // the new identity is in it too
  const KubeApi& api = job.admin.value();
  std::set<Right> rights;
  bool sees_all = add_rights(api, "", "clusterrolebindings", own, rights);
  if (!add_rights(api, "", "rolebindings", own, rights)) {
    sees_all = false;
    for (const std::string& space : job.member.cluster.namespaces) {
      add_rights(api, space, "rolebindings", own, rights);
    }
  }
  if (!sees_all && rights.empty()) {
    fail({.code = Exit::kClusterForbidden,
          .message =
              fmt::format("the bindings that give {} its rights cannot be listed", user.name)});
  }
  if (!sees_all) {
    job.warn({.message = "not every binding can be listed, so a right in a namespace that Argo CD "
                         "does not manage would be missed",
              .help = "to copy those too, give --admin-context"});
  }
  return {rights.begin(), rights.end()};
}

bool should_have_all_rights(const Job& job) {
  const std::vector<std::string>& listed = job.member.cluster.namespaces;
  return !job.old_one || std::ranges::all_of(listed.empty() ? std::vector<std::string>{""} : listed,
                                             [&](const std::string& space) {
                                               return may(*job.old_one, {"*", {"*", "*"}}, space);
                                             });
}

void plan_rights(Job& job, const NewLogin& login, const std::vector<Right>& rights,
                 const Diagnostic& untrusted) {
  const auto user = std::make_shared<std::string>();
  job.on_cluster(fmt::format("log in with `{}`", login.text()),
                 [&job, login, untrusted, user] { *user = identify(job, login, untrusted); });

  std::set<std::string> spaces;
  for (const Right& right : rights) {
    spaces.insert(right.space);
    job.on_cluster(
        fmt::format("give that user the {} {} {}", right.is_cluster_role ? "ClusterRole" : "Role",
                    right.role, in_words(right.space)),
        [&job, right, user] {
          try {
            if (!contains(*user, "*")) {  // else the cloud has to give the rights
              create_or_find(job.admin.value(), binding_for(right, *user));
            }
          } catch (const ApiError& error) {
            if (!error.is_not_found()) {  // a role that is gone gave no right either
              throw;
            }
          }
        });
  }
  if (!job.expected_user.empty() && !rights.empty()) {
    std::vector<Json> bindings;
    std::ranges::transform(rights, std::back_inserter(bindings),
                           [&](const Right& each) { return binding_for(each, job.expected_user); });
    job.plan.files.push_back({"rights.yaml", to_yaml_documents(bindings)});
  }
  if (job.old_one) {
    spaces.insert("");
    spaces.insert(job.member.cluster.namespaces.begin(), job.member.cluster.namespaces.end());
  }
  job.on_cluster(job.old_one ? "check that it has the same rights, no more and no fewer"
                             : "check that it has those rights",
                 [&job, spaces, user] { require_rights(job, spaces, *user); });
}

}  // namespace k8s_auth::cluster
