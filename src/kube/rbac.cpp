#include "k8s_auth/kube/rbac.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::rbac {
namespace {

std::vector<std::string> strings_at(const Json& object, std::string_view key) {
  std::vector<std::string> strings;
  for (const Json& item : array_at(object, key)) {
    if (item.is_string()) {
      strings.push_back(item.get<std::string>());
    }
  }
  return strings;
}

std::vector<Assignment> labels_at(const Json& object, std::string_view key) {
  std::vector<Assignment> labels;
  for (const auto& [name, value] : object_at(object, key).get_ref<const Json::object_t&>()) {
    labels.push_back({name, value.is_string() ? value.get<std::string>() : ""});
  }
  return labels;
}

bool lists(std::span<const std::string> items, std::string_view wanted) {
  return std::ranges::any_of(
      items, [&](const std::string& item) { return item == "*" || item == wanted; });
}

std::string title_of(std::string_view kind, const std::string& space, const std::string& name) {
  return space.empty() ? fmt::format("Cluster{} {}", kind, name)
                       : fmt::format("{} {}/{}", kind, space, name);
}

std::vector<Action> actions_of(const Rule& rule) {
  const std::vector<std::string> names =
      rule.names.empty() ? std::vector<std::string>{""} : rule.names;
  std::vector<Action> actions;
  for (const std::string& verb : rule.verbs) {
    for (const std::string& url : rule.urls) {
      actions.push_back({.verb = verb, .url = url});
    }
    for (const std::string& group : rule.groups) {
      for (const std::string& resource : rule.resources) {
        for (const std::string& name : names) {
          actions.push_back({verb, {group, resource}, name});
        }
      }
    }
  }
  return actions;
}

std::vector<Rule> parse_rules(const Json& rules) {
  std::vector<Rule> parsed;
  for (const Json& rule : rules) {
    parsed.push_back({strings_at(rule, "verbs"), strings_at(rule, "apiGroups"),
                      strings_at(rule, "resources"), strings_at(rule, "resourceNames"),
                      strings_at(rule, "nonResourceURLs")});
  }
  return parsed;
}

Role parse_role(const Json& object) {
  const Json& metadata = member(object, "metadata");
  Role role{text_at(metadata, "name"), text_at(metadata, "namespace"),
            parse_rules(array_at(object, "rules")), labels_at(metadata, "labels")};
  for (const Json& each : array_at(member(object, "aggregationRule"), "clusterRoleSelectors")) {
    role.selectors.push_back(labels_at(each, "matchLabels"));
  }
  return role;
}

}  // namespace

std::string Resource::text() const {
  if (group.empty() && name != "*") {
    return name;
  }
  const std::size_t slash = std::min(name.find('/'), name.size());
  return fmt::format("{}.{}{}", name.substr(0, slash), group, name.substr(slash));
}

bool Rule::allows(const Action& action) const {
  if (!lists(verbs, action.verb)) {
    return false;
  }
  if (!action.url.empty()) {
    return std::ranges::any_of(urls, [&](const std::string& url) {
      return url == action.url ||
             (url.ends_with('*') && action.url.starts_with(trim_end(url, "*")));
    });
  }
  const std::string& resource = action.resource.name;
  const std::size_t slash = resource.find('/');
  return lists(groups, action.resource.group) &&
         (lists(resources, resource) ||
          (slash != std::string::npos && lists(resources, "*" + resource.substr(slash)))) &&
         (names.empty() || std::ranges::count(names, action.name) > 0);
}

bool allows(std::span<const Rule> rules, const Action& action) {
  return std::ranges::any_of(rules, [&](const Rule& rule) { return rule.allows(action); });
}

std::vector<Action> uncovered(std::span<const Rule> held, std::span<const Rule> wanted) {
  std::vector<Action> missing;
  for (const Rule& rule : wanted) {
    std::ranges::copy_if(actions_of(rule), std::back_inserter(missing),
                         [&](const Action& action) { return !allows(held, action); });
  }
  return missing;
}

std::string Subject::full_name() const {
  return kind == "ServiceAccount" ? fmt::format("{}{}:{}", kAccountPrefix, space, name) : name;
}

bool Subject::matches(const User& user) const {
  return kind == "Group" ? std::ranges::count(user.groups, name) > 0 : full_name() == user.name;
}

Json access_question(const Action& action, const std::string& space) {
  Json spec;
  if (action.url.empty()) {
    const auto parts = split(action.resource.name, '/');
    spec["resourceAttributes"] = {
        {"verb", action.verb},       {"group", action.resource.group},
        {"resource", parts.front()}, {"subresource", parts.size() > 1 ? parts[1] : ""},
        {"name", action.name},       {"namespace", space}};
  } else {
    spec["nonResourceAttributes"] = {{"verb", action.verb}, {"path", action.url}};
  }
  return spec;
}

Json access_question(const Action& action, const std::string& space, const User& user) {
  Json spec = access_question(action, space);
  spec.update({{"user", user.name}, {"groups", user.groups}});
  return spec;
}

// The review must name a namespace. One that cannot exist shows the cluster-wide rules.
Json rules_question(const std::string& space) {
  return Json::object({{"namespace", space.empty() ? "no.such.namespace" : space}});
}

std::vector<Rule> reviewed_rules(const Json& status) {
  std::vector<Rule> rules = parse_rules(array_at(status, "resourceRules"));
  std::ranges::move(parse_rules(array_at(status, "nonResourceRules")), std::back_inserter(rules));
  return rules;
}

Subject subject_for(std::string_view user_name) {
  const auto parts = split(user_name, ':');
  if (user_name.starts_with(kAccountPrefix) && parts.size() == 4) {
    return {"ServiceAccount", std::string{parts[3]}, std::string{parts[2]}};
  }
  return {"User", std::string{user_name}};
}

std::string Role::title() const { return title_of("Role", space, name); }

std::string Binding::title() const { return title_of("RoleBinding", space, name); }

bool Binding::names(const User& user) const {
  return std::ranges::any_of(subjects, [&](const Subject& each) { return each.matches(user); });
}

Binding parse_binding(const Json& object) {
  const Json& metadata = member(object, "metadata");
  const Json& reference = member(object, "roleRef");
  Binding binding{text_at(metadata, "name"), text_at(metadata, "namespace")};
  binding.role = {text_at(reference, "name"),
                  text_at(reference, "kind") == "Role" ? binding.space : ""};
  for (const Json& each : array_at(object, "subjects")) {
    Subject subject{text_at(each, "kind"), text_at(each, "name"), text_at(each, "namespace")};
    if (subject.kind == "ServiceAccount" && subject.space.empty()) {
      subject.space = binding.space;
    }
    binding.subjects.push_back(std::move(subject));
  }
  return binding;
}

void Policy::add(const Json& object) {
  const Json& metadata = member(object, "metadata");
  const Key key{text_at(metadata, "namespace"), text_at(metadata, "name")};
  if (object.contains("roleRef")) {
    bindings_[key] = parse_binding(object);
  } else {
    roles_[key] = parse_role(object);
  }
}

const Role* Policy::role_of(const Binding& binding) const {
  const auto found = roles_.find({binding.role.space, binding.role.name});
  return found == roles_.end() ? nullptr : &found->second;
}

std::vector<const Binding*> Policy::bindings_of(const User& user) const {
  std::vector<const Binding*> found;
  for (const auto& [key, binding] : bindings_) {
    if (binding.names(user)) {
      found.push_back(&binding);
    }
  }
  return found;
}

std::vector<Rule> Policy::rules_of(const User& user, std::string_view space) const {
  std::vector<Rule> rules;
  std::set<const Role*> seen{nullptr};
  for (const Binding* binding : bindings_of(user)) {
    const Role* role = role_of(*binding);
    if (binding->reaches(space) && seen.insert(role).second) {
      rules.insert(rules.end(), role->rules.begin(), role->rules.end());
    }
  }
  return rules;
}

}  // namespace k8s_auth::rbac
