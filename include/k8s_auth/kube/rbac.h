#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/settings/settings.h"

// Roles and bindings, judged as the API server judges them. Throughout, an empty `space` means the
// whole cluster.
namespace k8s_auth::rbac {

inline constexpr std::string_view kGroup = "rbac.authorization.k8s.io";
inline constexpr std::string_view kReviewApi = "authorization.k8s.io/v1";
inline constexpr std::string_view kAccountPrefix = "system:serviceaccount:";

struct Resource {
  std::string group;
  std::string name;  // "pods", or "pods/log"

  // As kubectl takes it: "pods", "deployments.apps" or "*.*".
  [[nodiscard]] std::string text() const;

  bool operator==(const Resource&) const = default;
};

// As in an access review, a `*` asks for all, and only a rule's own `*` allows that.
struct Action {
  std::string verb;
  Resource resource;
  std::string name;  // of one object
  std::string url;   // in place of a resource

  bool operator==(const Action&) const = default;
};

struct Rule {
  std::vector<std::string> verbs;
  std::vector<std::string> groups;
  std::vector<std::string> resources;
  std::vector<std::string> names;
  std::vector<std::string> urls;

  [[nodiscard]] bool allows(const Action& action) const;
};

bool allows(std::span<const Rule> rules, const Action& action);

// What `wanted` allows and `held` does not.
std::vector<Action> uncovered(std::span<const Rule> held, std::span<const Rule> wanted);

// Whom the cluster takes a credential for.
struct User {
  std::string name;
  std::vector<std::string> groups;
};

// The `spec` of a SelfSubjectAccessReview, a SubjectAccessReview and a SelfSubjectRulesReview.
Json access_question(const Action& action, const std::string& space);
Json access_question(const Action& action, const std::string& space, const User& user);
Json rules_question(const std::string& space);

// Both lists in the `status` of a SelfSubjectRulesReview.
std::vector<Rule> reviewed_rules(const Json& status);

struct Subject {
  std::string kind;  // "User", "Group" or "ServiceAccount"
  std::string name;
  std::string space;  // of a service account

  // The name of the user or the group that it stands for.
  [[nodiscard]] std::string full_name() const;
  [[nodiscard]] bool matches(const User& user) const;
};

// A service account if the name is one's, and otherwise a user.
Subject subject_for(std::string_view user_name);

struct Role {
  std::string name;
  std::string space;
  std::vector<Rule> rules;  // an aggregated role's are those that its controller has copied in
  std::vector<Assignment> labels;
  std::vector<std::vector<Assignment>> selectors;  // the `matchLabels` of an aggregated role

  [[nodiscard]] std::string title() const;  // "ClusterRole view", "Role team-a/reader"
};

struct Binding {
  std::string name;
  std::string space;
  Role role;  // only its name and space
  std::vector<Subject> subjects;

  [[nodiscard]] std::string title() const;
  [[nodiscard]] bool names(const User& user) const;
  [[nodiscard]] bool reaches(std::string_view other_space) const {
    return space.empty() || space == other_space;
  }
};

// Tells the kind by `metadata.namespace`, since the items of a list have no `kind`.
Binding parse_binding(const Json& object);

// A cluster's roles and bindings, or some of them.
class Policy {
 public:
  // A role or a binding, of either scope. It replaces an earlier one of its name.
  void add(const Json& object);

  using Key = std::pair<std::string, std::string>;  // the space and the name
  [[nodiscard]] const std::map<Key, Role>& roles() const { return roles_; }
  [[nodiscard]] const std::map<Key, Binding>& bindings() const { return bindings_; }

  [[nodiscard]] const Role* role_of(const Binding& binding) const;  // null when there is none
  [[nodiscard]] std::vector<const Binding*> bindings_of(const User& user) const;

  // In a namespace, these include the cluster-wide ones.
  [[nodiscard]] std::vector<Rule> rules_of(const User& user, std::string_view space) const;

 private:
  std::map<Key, Role> roles_;
  std::map<Key, Binding> bindings_;
};

}  // namespace k8s_auth::rbac
