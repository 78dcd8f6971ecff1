#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/trust/receivers.h"
#include "k8s_auth/util/text.h"
#include "trust/cel.h"
#include "trust/writing.h"

namespace k8s_auth::trust {
namespace {

constexpr std::string_view kPools = "gcloud iam workload-identity-pools";
constexpr std::string_view kIamHost = "//iam.googleapis.com/";
constexpr std::size_t kLongestSubject = 127;
constexpr std::string_view kConnection = "/sc/";

struct Pool {
  std::string project;
  std::string location;
  std::string name;
  std::string provider;

  [[nodiscard]] std::string path() const {
    return fmt::format("projects/{}/locations/{}/workloadIdentityPools/{}", project, location,
                       name);
  }
};

std::optional<Pool> pool_of(const Gke& gke) {
  const auto parts = split(gke.provider, '/');
  if (parts.size() != 8 || parts[4] != "workloadIdentityPools") {
    return std::nullopt;
  }
  return Pool{std::string{parts[1]}, std::string{parts[3]}, std::string{parts[5]},
              std::string{parts[7]}};
}

bool has_long_subject(const Trust& trust) {
  return std::ranges::any_of(trust.subjects,
                             [](const std::string& each) { return each.size() > kLongestSubject; });
}

// Azure Pipelines' subjects are too long, and end in the ids of their service connection.
Texts mapped_subjects(const Trust& trust) {
  if (!has_long_subject(trust)) {
    return trust.subjects;
  }
  Texts subjects;
  for (const std::string& subject : trust.subjects) {
    const std::size_t at = subject.find(kConnection);
    if (at == std::string::npos || subject.size() - at - kConnection.size() > kLongestSubject) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("Google takes a subject of at most {} bytes", kLongestSubject),
            .help = "have the issuer give a shorter one"});
    }
    subjects.push_back(subject.substr(at + kConnection.size()));
  }
  return subjects;
}

// gcloud splits a list at commas, unless it starts by naming another separator.
std::string list_of_one(const std::string& item) {
  std::string separator = ";";
  while (contains(item, separator)) {
    separator += ';';
  }
  return contains(item, ",") || item.starts_with('^') ? fmt::format("^:{}:^{}", separator, item)
                                                      : item;
}

void add_pool_provider(Recipe& recipe, const Trust& trust, const Gke& gke, const Pool& pool) {
  const std::string mapping = has_long_subject(trust)
                                  ? fmt::format("assertion.sub.extract('{}{{id}}')", kConnection)
                                  : "assertion.sub";
  const std::string condition = subject_condition("assertion", trust.subjects);
  const std::string own_name = std::string{kIamHost} + gke.provider;
  const bool is_usual = trust.audience == own_name || trust.audience == "https:" + own_name;
  const bool uploads = trust.issuer.reach != Reach::kPublished;

  Json oidc{{"issuer_uri", trust.issuer.url}};
  if (!is_usual) {
    oidc["allowed_audiences"].push_back(trust.audience);
  }
  if (uploads) {
    oidc["jwks_json"] = trust.issuer.keys;
  }
  const std::string create =
      command({uploads ? fmt::format("printf '%s' {} |", shell_quote(trust.issuer.keys)) : "",
               fmt::format("{} providers create-oidc", kPools), shell_quote(gke.provider),
               option("issuer-uri", trust.issuer.url),
               option("attribute-mapping", "google.subject=" + mapping),
               option("attribute-condition", condition),
               option("allowed-audiences", is_usual ? "" : list_of_one(trust.audience)),
               uploads ? "--jwk-json-path /dev/stdin" : ""});
  recipe.add({.caption = "make the pool",
              .commands = unless_present(
                  command({fmt::format("{} describe", kPools), shell_quote(pool.path())}),
                  command({fmt::format("{} create", kPools), shell_quote(pool.path())})),
              .terraform = resource("google_iam_workload_identity_pool",
                                    {{"project", hcl_value(pool.project)},
                                     {"workload_identity_pool_id", hcl_value(pool.name)}})});
  recipe.add(
      {.caption = uploads ? "let it trust the tokens, with a copy of the hub's keys that you must "
                            "renew when those change"
                          : "let it trust the tokens",
       .commands = unless_trusted(command({fmt::format("{} providers describe", kPools),
                                           shell_quote(gke.provider), "--format json"}),
                                  create, "the provider " + pool.provider, trust.issuer.url,
                                  "workload-identity-provider"),
       .terraform =
           resource("google_iam_workload_identity_pool_provider",
                    {{"project", hcl_value(pool.project)},
                     {"workload_identity_pool_id",
                      "google_iam_workload_identity_pool.k8s_auth.workload_identity_pool_id"},
                     {"workload_identity_pool_provider_id", hcl_value(pool.provider)},
                     {"attribute_condition", hcl_value(condition)},
                     {"attribute_mapping", hcl_value({{"google.subject", mapping}})},
                     {"oidc", hcl_value(oidc), true}})});
}

// The pool must exist before IAM takes its members.
HclBody after_pool(HclBody body, bool has_pool) {
  if (has_pool) {
    body.push_back({"depends_on", "[google_iam_workload_identity_pool.k8s_auth]"});
  }
  return body;
}

void allow_acting_as(Recipe& recipe, const std::string& account, const std::vector<Term>& members,
                     bool has_pool) {
  const std::string role =
      has_pool ? "roles/iam.workloadIdentityUser" : "roles/iam.serviceAccountTokenCreator";
  const std::string name = "projects/-/serviceAccounts/" + account;  // a dash is its own project
  Step step{.caption = "let the login act as the service account"};
  std::vector<std::string> resources;
  for (const Term& each : members) {
    step.commands +=
        command({"gcloud iam service-accounts add-iam-policy-binding", shell_quote(name),
                 option("role", role), option("member", each), "--condition None"}) +
        "\n";
    resources.push_back(resource("google_service_account_iam_member",
                                 after_pool({{"service_account_id", hcl_value(name)},
                                             {"role", hcl_value(role)},
                                             {"member", each.hcl}},
                                            has_pool),
                                 std::to_string(resources.size() + 1)));
  }
  step.terraform = join(resources, "\n");
  recipe.add(std::move(step));
}

void grant_in_project(Recipe& recipe, const Rights& rights, const std::vector<Term>& members,
                      bool has_pool) {
  if (!rights.cloud_role.empty() && !rights.namespaces.empty()) {
    fail({.code = Exit::kInvalid,
          .message = "a role of Google's cannot be limited to namespaces",
          .help = "use --cluster-role in place of --cloud-role"});
  }
  const Term project = recipe.variable("cluster_project", "the id of the project with the cluster");
  const std::string role =
      rights.cloud_role.empty() ? "roles/container.clusterViewer" : rights.cloud_role;
  Step step{.caption = "give it a role in the cluster's project"};
  std::vector<std::string> resources;
  for (const Term& each : members) {
    step.commands += command({"gcloud projects add-iam-policy-binding", project.shell,
                              option("role", role), option("member", each), "--condition None"}) +
                     "\n";
    resources.push_back(resource(
        "google_project_iam_member",
        after_pool({{"project", project.hcl}, {"role", hcl_value(role)}, {"member", each.hcl}},
                   has_pool),
        std::to_string(resources.size() + 1)));
  }
  step.terraform = join(resources, "\n");
  recipe.add(std::move(step));
}

Texts trust_pool(Recipe& recipe, const Trust& trust, const Gke& gke) {
  const std::optional<Pool> pool = pool_of(gke);
  if (!pool) {
    fail({.code = Exit::kInvalid,
          .message = "only a workload identity pool of your own can be given an issuer",
          .help = "name one in --workload-identity-provider"});
  }
  if (trust.issuer.keys.empty() || !trust.issuer.url.starts_with("https://")) {
    require_public_keys(trust.issuer, "Google");
  }
  add_pool_provider(recipe, trust, gke, *pool);
  Texts users = mapped_subjects(trust);
  for (std::string& user : users) {
    user = fmt::format("principal:{}{}/subject/{}", kIamHost, pool->path(), user);
  }
  return users;
}

}  // namespace

Recipe gke_recipe(const std::optional<Trust>& trust, const Gke& gke, const Rights& rights) {
  Recipe recipe;
  const Term caller =
      recipe.variable("caller_email", "the service account whose credentials the login has");
  Texts users = trust ? trust_pool(recipe, *trust, gke) : Texts{};
  std::vector<Term> members;
  std::ranges::transform(users, std::back_inserter(members), literal);
  if (!trust) {
    members = {
        {"serviceAccount:" + caller.shell, fmt::format("\"serviceAccount:${{{}}}\"", caller.hcl)}};
  }
  if (!gke.account.empty()) {
    allow_acting_as(recipe, gke.account, members, trust.has_value());
    users = {gke.account};
    members = {literal("serviceAccount:" + gke.account)};
  }
  grant_in_project(recipe, rights, members, trust && gke.account.empty());
  if (rights.cloud_role.empty() && users.empty()) {
    add_binding(recipe, rights, caller);
  } else if (rights.cloud_role.empty()) {
    add_binding(recipe, rights, "User", users);
  }
  add_change_of_issuer(recipe, trust.value_or(Trust{}).issuer);
  return recipe;
}

std::vector<Block> upload_keys(const std::string& provider) {
  std::vector<Block> steps{{.caption = "on the hub, save its keys",
                            .text = "kubectl get --raw /openid/v1/jwks > jwks.json",
                            .is_command = true}};
  if (const Gke gke{.provider = replace_all(provider, kIamHost, "")}; pool_of(gke)) {
    steps.push_back({.caption = "upload them",
                     .text = command({fmt::format("{} providers update-oidc", kPools),
                                      shell_quote(gke.provider), "--jwk-json-path jwks.json"}),
                     .is_command = true});
  }
  return steps;
}

}  // namespace k8s_auth::trust
