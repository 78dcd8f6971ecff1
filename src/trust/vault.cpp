#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/grant.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/trust/receivers.h"
#include "k8s_auth/util/text.h"
#include "trust/writing.h"

namespace k8s_auth::trust {
namespace {

// An engine's account ends with the login that asked for it, so the two last equally long.
constexpr int kVaultTokenLife = 3600;

// As JSON, since the CLI would read a value that starts with @ from a file.
std::string vault_write(const std::string& path, const Json& fields) {
  return command({"printf '%s'", shell_quote(to_printed_json(fields)),
                  fmt::format("| vault write {} -", shell_quote(path))});
}

std::string write_if_absent(const std::string& path, const Json& fields) {
  return unless_present("vault read " + shell_quote(path), vault_write(path, fields), path);
}

HclBody joined(HclBody body, const Json& fields) {
  const HclBody more = generate::hcl_attributes(fields);
  body.insert(body.end(), more.begin(), more.end());
  return body;
}

// `issuer` is how `config` names whom it trusts, and `more` follows the command that writes it.
std::string enable_method(const Vault& vault, const Json& config, std::string_view issuer,
                          const std::string& more = "") {
  const std::string path = fmt::format("auth/{}/config", vault.mount);
  std::string commands;
  if (!vault.address.empty()) {
    commands += fmt::format("export VAULT_ADDR={}\n", shell_quote(vault.address));
  }
  if (!vault.name_space.empty()) {
    commands += fmt::format("export VAULT_NAMESPACE={}\n", shell_quote(vault.name_space));
  }
  return commands +
         unless_present("vault read " + shell_quote("sys/auth/" + vault.mount),
                        fmt::format("vault auth enable {} {}", shell_quote("-path=" + vault.mount),
                                    vault.method)) +
         unless_trusted("vault read -format=json " + shell_quote(path),
                        vault_write(path, config) + more, path, issuer, "vault-mount");
}

void add_jwt_method(Recipe& recipe, const Issuer& issuer, const Vault& vault) {
  if (is_default_issuer(issuer.url) && issuer.discovery_url.empty()) {
    fail({.code = Exit::kMissing,
          .message = "Vault needs the hub's own address, to fetch the keys of " + issuer.url,
          .help = "pass the hub's context as --identity-context"});
  }
  add_way_to_keys(recipe, issuer);
  // Vault's discovery works only at the issuer's own URL.
  const bool is_elsewhere = !issuer.discovery_url.empty();
  Json config{{"bound_issuer", issuer.url}};
  config[is_elsewhere ? "jwks_url" : "oidc_discovery_url"] =
      is_elsewhere ? replace_all(issuer.discovery_url, kDiscoveryPath, kKeysPath) : issuer.url;
  if (!issuer.ca_pem.empty()) {
    config[is_elsewhere ? "jwks_ca_pem" : "oidc_discovery_ca_pem"] = issuer.ca_pem;
  }
  recipe.add({.caption = "let Vault trust the issuer; each issuer needs a mount of its own",
              .commands = enable_method(vault, config, issuer.url),
              .terraform = resource("vault_jwt_auth_backend",
                                    joined({{"path", hcl_value(vault.mount)}}, config))});
}

// A pod's own token can review itself, so Vault stores no credential. No other token can.
void add_kubernetes_method(Recipe& recipe, const Trust& trust, const Vault& vault) {
  const Issuer& issuer = trust.issuer;
  if (issuer.hub_address.empty()) {
    fail({.code = Exit::kMissing,
          .message = "Vault's Kubernetes method needs the hub's address and CA",
          .help = "pass the hub's context as --identity-context"});
  }
  std::string reviewer;
  Json config{{"kubernetes_host", issuer.hub_address}, {"disable_local_ca_jwt", true}};
  HclBody body{{"backend", "vault_auth_backend.k8s_auth.path"}};
  if (trust.audience.empty()) {
    const std::string kubectl = kubectl_on_hub(recipe);
    rbac::Grant grant{.role = "system:auth-delegator"};
    std::ranges::transform(trust.subjects, std::back_inserter(grant.subjects), rbac::subject_for);
    recipe.add({.caption = "on the hub, let the accounts have their own tokens reviewed",
                .commands = applied(rbac::grant_commands(grant, kubectl), kubectl)});
  } else {
    const Term file =
        recipe.variable("reviewer_token_file",
                        "a file with a lasting token that may create TokenReviews on the hub");
    reviewer = " token_reviewer_jwt=@" + file.shell;
    body.push_back({"token_reviewer_jwt", fmt::format("sensitive(file({}))", file.hcl)});
  }
  if (!issuer.hub_ca_pem.empty()) {
    config["kubernetes_ca_cert"] = issuer.hub_ca_pem;
  }
  recipe.add({.caption = "let Vault ask the hub; each cluster needs a mount of its own",
              .commands = enable_method(vault, config, issuer.hub_address, reviewer),
              .terraform =
                  resource("vault_auth_backend",
                           {{"type", hcl_value(vault.method)}, {"path", hcl_value(vault.mount)}}) +
                  "\n" + resource("vault_kubernetes_auth_backend_config", joined(body, config))});
}

// The role takes every name in every namespace, and reads a * as a pattern.
Json bound_accounts(const Trust& trust) {
  std::set<std::string_view> spaces;
  std::vector<std::string_view> names;
  for (const std::string& subject : trust.subjects) {
    const auto parts = split(subject, ':');
    if (subject.starts_with(kAccountSubject) && parts.size() == 4 && is_made_of(subject, ":.-")) {
      spaces.insert(parts[2]);
      names.push_back(parts[3]);
    }
  }
  if (spaces.size() != 1 || names.size() != trust.subjects.size()) {
    fail({.code = Exit::kInvalid,
          .message = "a role of Vault's Kubernetes method is for the accounts of one namespace",
          .help = "write each subject as system:serviceaccount:NAMESPACE:NAME, and give each "
                  "namespace its own --vault-role"});
  }
  return {{"bound_service_account_names", names}, {"bound_service_account_namespaces", spaces}};
}

std::string add_policy(Recipe& recipe, const Vault& vault) {
  std::string name = "k8s-auth-" + digest_of(vault.path);
  const std::string policy =
      fmt::format("path {} {{ capabilities = [\"{}\"] }}", to_printed_json(vault.path),
                  vault.is_engine ? "update" : "read");
  recipe.add({.caption = "write a policy that allows only the cluster's token",
              .commands = command({"printf '%s'", shell_quote(policy),
                                   fmt::format("| vault policy write {} -", name)}),
              .terraform = resource("vault_policy",
                                    {{"name", hcl_value(name)}, {"policy", hcl_value(policy)}})});
  return name;
}

void add_login_role(Recipe& recipe, const Trust& trust, const Vault& vault) {
  const bool is_jwt = vault.method == "jwt";
  Json role = is_jwt ? Json{{"role_type", "jwt"},
                            {"user_claim", "sub"},
                            {"bound_audiences", Json::array({trust.audience})},
                            {"bound_claims", {{"sub", trust.subjects}}}}
                     : bound_accounts(trust);
  if (!is_jwt && !trust.audience.empty()) {
    role["audience"] = trust.audience;
  }
  role["token_policies"].push_back(add_policy(recipe, vault));
  role["token_ttl"] = kVaultTokenLife;
  Step step{
      .caption = "give the subjects a role with that policy",
      .commands = write_if_absent(fmt::format("auth/{}/role/{}", vault.mount, vault.role), role)};
  // Terraform's provider joins a claim's values with commas, so it cannot write one that has any.
  const bool has_comma = contains(join(trust.subjects, ""), ",");
  if (is_jwt) {
    role["bound_claims"]["sub"] = join(trust.subjects, ",");
  }
  if (!has_comma) {
    step.terraform = resource(fmt::format("vault_{}_auth_backend_role", vault.method),
                              joined({{"backend", is_jwt ? "vault_jwt_auth_backend.k8s_auth.path"
                                                         : "vault_auth_backend.k8s_auth.path"},
                                      {"role_name", hcl_value(vault.role)}},
                                     role));
  }
  recipe.add(std::move(step));
}

void add_token_role(Recipe& recipe, const Vault& vault, const Rights& rights) {
  const std::string name = vault.path.substr(vault.path.rfind('/') + 1);
  if (!vault.is_engine) {
    const Json role{{"key", "default"}, {"ttl", kVaultTokenLife}};
    recipe.add({.caption = "let Vault issue the identity token; then `generate trust` with this "
                           "login and `-o yaml` prints what the cluster needs",
                .commands = write_if_absent("identity/oidc/role/" + name, role),
                .terraform = resource("vault_identity_oidc_role",
                                      joined({{"name", hcl_value(name)}}, role))});
    return;
  }
  if (rights.role.empty()) {
    return;
  }
  const std::string mount = vault.path.substr(0, vault.path.rfind("/creds/"));
  std::vector<std::string> spaces = rights.namespaces;
  if (spaces.empty()) {
    spaces = {vault.account_namespace.empty() ? "kube-system" : vault.account_namespace};
  }
  const Json role{{"allowed_kubernetes_namespaces", spaces},
                  {"kubernetes_role_type", "ClusterRole"},
                  {"kubernetes_role_name", rights.role},
                  {"token_default_ttl", kVaultTokenLife}};
  recipe.add({.caption = fmt::format("let the Kubernetes secrets engine, which must be set up at "
                                     "{}/, make accounts that are {}",
                                     mount, rights.role),
              .commands = write_if_absent(fmt::format("{}/roles/{}", mount, name), role),
              .terraform = resource(
                  "vault_kubernetes_secret_backend_role",
                  joined({{"backend", hcl_value(mount)}, {"name", hcl_value(name)}}, role))});
}

}  // namespace

Recipe vault_recipe(const Trust& trust, const Vault& vault, const Rights& rights) {
  Recipe recipe;
  if (vault.method == "jwt") {
    add_jwt_method(recipe, trust.issuer, vault);
  } else {
    add_kubernetes_method(recipe, trust, vault);
  }
  add_login_role(recipe, trust, vault);
  add_token_role(recipe, vault, rights);
  add_change_of_issuer(recipe, trust.issuer);
  return recipe;
}

}  // namespace k8s_auth::trust
