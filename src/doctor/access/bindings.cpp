#include "doctor/access/bindings.h"

#include <fmt/core.h>

#include <algorithm>

#include "doctor/access/role_gap.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::size_t kMostLeads = 3;
constexpr std::string_view kCorrectSubject =
    "if that binding is meant for this login, correct its subject; or add the grant below";

std::string describe_subject(const rbac::Subject& subject) {
  return fmt::format("the {} \"{}{}{}\"", subject.kind, subject.space,
                     subject.space.empty() ? "" : "/", subject.name);
}

// What everybody has says nothing about what this login was meant to have.
rbac::User without_common_groups(rbac::User user) {
  std::erase(user.groups, "system:authenticated");
  std::erase(user.groups, "system:serviceaccounts");
  return user;
}

}  // namespace

// Only the leads of the best rank are shown.
enum class LeadRank { kPlain, kOwnBinding, kMaybeAnothers, kBackground };

struct BindingSearch::Lead {
  LeadRank rank;
  std::string cause;
  std::string_view remedy;
  std::string_view flag;
};

struct BindingSearch::Question {
  std::span<const rbac::Action> denied;
  std::span<const rbac::Action> allowed;
  std::string space;

  // Many bindings may share one long role.
  std::map<const rbac::Role*, bool> answers;
  std::map<const rbac::Role*, RoleGap> gaps;
};

BindingSearch::BindingSearch(const KubeApi& admin, LoginNames login,
                             std::span<const std::string> spaces)
    : admin_(admin), login_(std::move(login)), spaces_(spaces.begin(), spaces.end()) {
  read("clusterrolebindings", "");
  read("clusterroles", "");
  for (const std::string_view plural : {"rolebindings", "roles"}) {
    if (!read(plural, "")) {
      std::ranges::for_each(spaces_, [&](const std::string& space) {
        if (!space.empty()) {
          read(plural, space);
        }
      });
    }
  }
  own_ = policy_.bindings_of(without_common_groups(login_.user()));
  for (const auto& [key, binding] : policy_.bindings()) {
    if (binding.names(login_.user())) {
      continue;
    }
    for (const rbac::Subject& subject : binding.subjects) {
      if (auto likeness = login_.compare(subject)) {
        near_.push_back({&binding, &subject, *std::move(likeness)});
      }
    }
  }
}

// False if the context may not. Any other failure is thrown.
bool BindingSearch::read(std::string_view plural, const std::string& space) {
  const std::string scope = space.empty() ? "" : "namespaces/" + percent_encode(space) + "/";
  try {
    admin_.list_pages(fmt::format("/apis/{}/v1/{}{}", rbac::kGroup, scope, plural), {},
                      fmt::format("to list {}", plural), [&](const Json& page, bool /*is_first*/) {
                        for (const Json& object : array_at(page, "items")) {
                          policy_.add(object);
                          names_.insert(text_at(member(object, "metadata"), "name"));
                        }
                      });
  } catch (const ApiError& error) {
    if (!error.is_forbidden() && !error.is_not_found()) {
      throw;
    }
    return false;
  }
  listed_.emplace(plural, space);
  return true;
}

bool BindingSearch::has_listed(const std::string& plural, const std::string& space) const {
  return space.empty() ? listed_.contains({"cluster" + plural, ""})
                       : listed_.contains({plural, ""}) || listed_.contains({plural, space});
}

// Whether its role allows the first denied action, or cannot be read.
bool BindingSearch::may_allow(const rbac::Binding& binding, Question& question) const {
  const rbac::Role* role = policy_.role_of(binding);
  if (role == nullptr) {
    return !has_listed("roles", binding.role.space);
  }
  const auto [answer, is_new] = question.answers.try_emplace(role);
  if (is_new) {
    answer->second = rbac::allows(role->rules, question.denied.front());
  }
  return answer->second;
}

// Null if the context may not ask.
Json BindingSearch::review(const rbac::User& user, const Question& question) const {
  const Response response =
      admin_.ask_review(rbac::kReviewApi, "SubjectAccessReview",
                        rbac::access_question(question.denied.front(), question.space, user));
  return response.ok() ? member(parse_object_or_null(response.body), "status") : Json{};
}

std::optional<BindingSearch::Lead> BindingSearch::judge_own(const rbac::Binding& binding,
                                                            Question& question) const {
  const rbac::Role* role = policy_.role_of(binding);
  const std::string gives =
      fmt::format("{} gives the login {}", binding.title(), binding.role.title());
  if (!binding.reaches(question.space)) {
    // A binding that went astray may have left its Role behind.
    const bool has_left_role = role == nullptr && !binding.role.space.empty() &&
                               policy_.roles().contains({question.space, binding.role.name});
    if (!has_left_role && !may_allow(binding, question)) {
      return std::nullopt;
    }
    if (question.space.empty()) {
      return Lead{LeadRank::kOwnBinding,
                  fmt::format("{} only in the namespace {}, and a RoleBinding never holds "
                              "cluster-wide",
                              gives, binding.space),
                  "work only in that namespace, or add the ClusterRoleBinding below"};
    }
    // Where the login is meant to work too, that binding is no mistake.
    return Lead{spaces_.contains(binding.space) ? LeadRank::kBackground : LeadRank::kOwnBinding,
                fmt::format("{}, but in another namespace, {}", gives, binding.space),
                "correct the namespace, or add the binding below"};
  }
  if (role == nullptr) {
    if (!has_listed("roles", binding.role.space)) {
      return Lead{LeadRank::kBackground, gives + ", which the administrator's context may not list",
                  "check that role's rules, or add the grant below"};
    }
    return Lead{LeadRank::kPlain,
                fmt::format("{}, which {}", gives, describe_absence(binding.role, policy_)),
                "create that role, or add the grant below"};
  }
  const auto [gap, is_new] = question.gaps.try_emplace(role);
  if (is_new) {
    gap->second = find_gap(*role, question.denied, question.allowed, policy_);
  }
  return Lead{gap->second.is_close ? LeadRank::kOwnBinding : LeadRank::kBackground,
              fmt::format("{}, which {}", gives, gap->second.text),
              "add the grant below; a change to that role would reach all who hold it"};
}

std::vector<BindingSearch::Lead> BindingSearch::leads(Question& question) const {
  std::vector<Lead> found;
  for (const auto& [binding, subject, likeness] : near_) {
    if (binding->reaches(question.space) && may_allow(*binding, question)) {
      found.push_back({likeness.is_close ? LeadRank::kPlain : LeadRank::kMaybeAnothers,
                       fmt::format("{} nearly matches: it names {}; {}", binding->title(),
                                   describe_subject(*subject), likeness.difference),
                       kCorrectSubject, likeness.flag});
    }
  }
  for (const rbac::Binding* binding : own_) {
    if (auto lead = judge_own(*binding, question)) {
      found.push_back(*std::move(lead));
    }
  }
  std::ranges::stable_sort(found, {}, &Lead::rank);
  return found;
}

// The reason of a review that succeeds names the binding.
std::optional<BindingSearch::Lead> BindingSearch::lead_by_review(const Question& question) const {
  for (const rbac::Subject& subject : login_.likely_mistakes()) {
    const bool is_group = subject.kind == "Group";
    const auto likeness = login_.compare(subject);
    if (!likeness) {
      continue;
    }
    const Json status =
        review(is_group ? rbac::User{"", {subject.name}} : rbac::User{subject.name, {}}, question);
    if (is_true_at(status, "allowed")) {
      return Lead{
          LeadRank::kPlain,
          fmt::format("a binding nearly matches: the cluster would allow {} ({}); {}",
                      describe_subject(subject), text_at(status, "reason"), likeness->difference),
          kCorrectSubject, likeness->flag};
    }
  }
  return std::nullopt;
}

// Nothing shows whether the login should be in one of them, so this is no near match.
std::vector<std::string> BindingSearch::groups_with_right(Question& question) const {
  std::set<std::string> groups;
  for (const auto& [key, binding] : policy_.bindings()) {
    if (binding.reaches(question.space) && policy_.role_of(binding) != nullptr &&
        may_allow(binding, question)) {
      for (const rbac::Subject& subject : binding.subjects) {
        if (subject.kind == "Group" && !is_reserved_name(subject.name)) {
          groups.insert(subject.name);
        }
      }
    }
  }
  return {groups.begin(), groups.end()};
}

Explanation BindingSearch::explain(std::span<const rbac::Action> denied,
                                   std::span<const rbac::Action> allowed, const std::string& space,
                                   std::string_view known_reason) const {
  Question question{denied, allowed, space};
  const rbac::User& user = login_.user();
  const Json status = review(user, question);
  std::vector<std::string> notes;
  if (const std::string reason = text_at(status, "reason");
      !reason.empty() && reason != known_reason) {
    notes.push_back("a review of that user says: " + quote_outside(reason));
  }
  if (is_true_at(status, "allowed") ||
      rbac::allows(policy_.rules_of(user, space), denied.front())) {
    return {.cause =
                "the login's user and groups have a binding that allows it, so another "
                "authorizer or the token's own scopes deny it, or the binding is very new",
            .remedy =
                "no further binding will help: try again, and then check the API server's "
                "authorization webhooks",
            .notes = notes,
            .is_beyond_rbac = true};
  }
  Explanation result{.notes = notes};
  result.lacks_namespace =
      !space.empty() && admin_.read("/api/v1/namespaces/" + percent_encode(space)).status == 404;

  const bool sees_all = has_listed("rolebindings", "") && has_listed("rolebindings", space);
  std::vector<Lead> found = leads(question);
  if (found.empty() && !sees_all && !status.is_null()) {
    if (auto lead = lead_by_review(question)) {
      found.push_back(*std::move(lead));
    }
  }
  for (const Lead& lead : std::span{found}.first(std::min(found.size(), kMostLeads))) {
    if (lead.rank == LeadRank::kBackground && found.front().rank == lead.rank) {
      result.notes.push_back(quote_outside(lead.cause));
    } else if (result.cause.empty()) {
      result.cause = quote_outside(lead.cause);
      result.remedy = lead.remedy;
      result.flag = lead.flag;
    } else if (lead.rank == found.front().rank) {
      result.notes.push_back("also, " + quote_outside(lead.cause));
    }
  }
  if (!sees_all && result.cause.empty()) {
    result.notes.push_back(
        fmt::format("the administrator's context may not list all the bindings{}",
                    status.is_null() ? ", nor create a SubjectAccessReview" : ""));
  } else if (found.empty()) {
    result.notes.emplace_back("no binding with that right names the login, or anything like it");
  }
  // A service account cannot join a group.
  if (result.cause.empty() && !user.name.starts_with(rbac::kAccountPrefix)) {
    if (const auto groups = groups_with_right(question); !groups.empty()) {
      result.notes.push_back("the login is in none of the groups that have that right: " +
                             quote_outside(list_some(groups)));
    }
  }
  return result;
}

std::string BindingSearch::meant_role(std::span<const rbac::Action> denied,
                                      const std::string& space) const {
  for (const NearBinding& near : near_) {
    const rbac::Role* role = policy_.role_of(*near.binding);
    if (role != nullptr && role->space.empty() && near.binding->reaches(space) &&
        std::ranges::all_of(denied, [&](const rbac::Action& action) {
          return rbac::allows(role->rules, action);
        })) {
      return role->name;
    }
  }
  return "";
}

}  // namespace k8s_auth::doctor
