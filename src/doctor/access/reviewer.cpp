#include "doctor/access/reviewer.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Enough for one namespace. Beyond it, one list of rules for each namespace answers what it can.
constexpr std::size_t kMostSingleReviews = 64;

std::string discovery_path(const std::string& group, const std::string& version) {
  return group.empty() ? "/api/" + percent_encode(version)
                       : fmt::format("/apis/{}/{}", percent_encode(group), percent_encode(version));
}

}  // namespace

const Reviewer::Answer& Reviewer::ask(const rbac::Action& action, const std::string& space) {
  const std::tuple key{action.verb, action.resource.text(), space};
  if (!answers_.contains(key)) {
    const Json reply = api_reply(api_.ask_review(rbac::kReviewApi, "SelfSubjectAccessReview",
                                                 rbac::access_question(action, space)),
                                 "what we may do");
    const Json& status = member(reply, "status");
    const std::string reason = text_at(status, "reason") + " " + text_at(status, "evaluationError");
    answers_[key] = {is_true_at(status, "allowed"), std::string{trim(reason)}};
  }
  return answers_.at(key);
}

const Reviewer::OwnRules& Reviewer::own_rules(const std::string& space) {
  const auto [found, is_new] = rules_.try_emplace(space);
  if (is_new) {
    const Response response =
        api_.ask_review(rbac::kReviewApi, "SelfSubjectRulesReview", rbac::rules_question(space));
    const Json reply = response.ok() ? parse_object_or_null(response.body) : Json{};
    const Json& status = member(reply, "status");
    found->second = {rbac::reviewed_rules(status), member(status, "incomplete") == Json(false)};
  }
  return found->second;
}

bool Reviewer::may(const rbac::Action& action, const std::string& space) {
  if (answers_.size() >= kMostSingleReviews &&
      !answers_.contains({action.verb, action.resource.text(), space})) {
    const OwnRules& own = own_rules(space);
    if (const bool is_listed = rbac::allows(own.rules, action); is_listed || own.is_complete) {
      return is_listed;
    }
  }
  return ask(action, space).is_allowed;
}

std::string Reviewer::reason(const rbac::Action& action, const std::string& space) {
  return ask(action, space).reason;
}

// Null for a group that is not served, or whose own server is down.
const Json& Reviewer::discover(const std::string& path) {
  const auto [found, is_new] = documents_.try_emplace(path);
  if (is_new) {
    if (const Response response = api_.read(path); response.ok()) {
      found->second = parse_object_or_null(response.body);
    }
  }
  return found->second;
}

rbac::Resource Reviewer::resource_of(const std::string& group, const std::string& version,
                                     const std::string& kind) {
  for (const Json& each : array_at(discover(discovery_path(group, version)), "resources")) {
    if (text_at(each, "kind") == kind && !contains(text_at(each, "name"), "/")) {
      return {group, text_at(each, "name")};
    }
  }
  return {group, "*"};
}

std::vector<rbac::Resource> Reviewer::kinds_without_namespace() {
  std::vector<rbac::Resource> kinds;
  const auto add = [&](const std::string& group, const std::string& version) {
    for (const Json& each : array_at(discover(discovery_path(group, version)), "resources")) {
      const Json& verbs = array_at(each, "verbs");
      if (!is_true_at(each, "namespaced") &&
          std::find(verbs.begin(), verbs.end(), Json("watch")) != verbs.end()) {
        kinds.push_back({group, text_at(each, "name")});
      }
    }
  };
  add("", "v1");
  for (const Json& group : array_at(discover("/apis"), "groups")) {
    add(text_at(group, "name"), text_at(member(group, "preferredVersion"), "version"));
  }
  return kinds;
}

}  // namespace k8s_auth::doctor
