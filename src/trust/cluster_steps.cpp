// The steps that run on a Kubernetes cluster: the hub, or the one that is logged in to.

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/grant.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/trust/receivers.h"
#include "k8s_auth/util/text.h"
#include "trust/writing.h"

namespace k8s_auth::trust {
namespace {

// Stands in a grant for the user whose name is not known yet.
constexpr std::string_view kLaterUser = "LATER_USER";

std::string binding_as_terraform(const Json& binding, const Term* later, std::size_t number) {
  HclBody metadata = generate::hcl_attributes(binding["metadata"]);
  if (later != nullptr) {
    metadata.front().text =
        fmt::format("\"{}-${{{}}}\"", text_at(binding["metadata"], "name"), later->hcl);
  }
  const auto reference = [](const Json& object, const std::string& name) {
    return hcl_braces({{"api_group", hcl_value(object["apiGroup"])},
                       {"kind", hcl_value(object["kind"])},
                       {"name", name}});
  };
  HclBody body{
      {"metadata", hcl_braces(metadata), true},
      {"role_ref", reference(binding["roleRef"], hcl_value(binding["roleRef"]["name"])), true}};
  for (const Json& subject : binding["subjects"]) {
    body.push_back({"subject",
                    reference(subject, later != nullptr ? later->hcl : hcl_value(subject["name"])),
                    true});
  }
  return binding["kind"] == "RoleBinding"
             ? resource("kubernetes_role_binding_v1", body, std::to_string(number))
             : resource("kubernetes_cluster_role_binding_v1", body);
}

void add_grant(Recipe& recipe, const rbac::Grant& grant, const Term* later) {
  if (grant.role.empty()) {
    return;
  }
  const std::string kubectl = command(
      {"kubectl",
       option("context", recipe.variable("cluster_context", "an admin context of the cluster"))});
  Step step{.caption = fmt::format(
                "on the cluster, grant {} {}", grant.role,
                grant.namespaces.empty() ? "everywhere" : "in " + join(grant.namespaces, ", "))};
  step.commands = applied(rbac::grant_commands(grant, kubectl), kubectl);
  if (later != nullptr) {  // the name must differ from that of another user's binding
    step.commands = replace_all(replace_all(step.commands, kLaterUser, later->shell), grant.name(),
                                grant.name() + "-" + later->shell);
  }
  std::vector<std::string> resources;
  for (const Json& binding : rbac::grant_objects(grant)) {
    resources.push_back(binding_as_terraform(binding, later, resources.size() + 1));
  }
  step.terraform = join(resources, "\n");
  recipe.add(std::move(step));
}

// With `set -C`, the shell replaces no file.
std::string write_new_file(std::string_view path, std::string_view text) {
  return fmt::format(
      "text={1}\n[ \"$(cat {0} 2>/dev/null)\" = \"$text\" ] ||\n"
      "  (set -C && printf '%s\\n' \"$text\" >{0})\n",
      path, shell_quote(trim_end(text, "\n")));
}

std::string output(std::string_view name, const std::string& value) {
  return fmt::format("output \"{}\" {}\n", name, hcl_braces({{"value", value}}));
}

void add_files_to_host(Recipe& recipe, const Issuer& issuer) {
  const Json keys = parse_object_or_null(issuer.keys);
  Json algorithms = Json::array();
  for (const Json& key : array_at(keys, "keys")) {
    if (const Json& algorithm = member(key, "alg");
        std::ranges::find(algorithms, algorithm) == algorithms.end()) {
      algorithms.push_back(algorithm);
    }
  }
  const std::string keys_url = std::string{trim_end(issuer.url, "/")}.append(kKeysPath);
  const std::string document =
      to_printed_json({{"issuer", issuer.url},
                       {"jwks_uri", keys_url},
                       {"response_types_supported", {"id_token"}},
                       {"subject_types_supported", {"public"}},
                       {"id_token_signing_alg_values_supported", algorithms}},
                      2);
  const std::string key_set = to_printed_json(keys, 2);
  recipe.add({.caption = "write the hub's discovery document and public keys",
              .commands = "mkdir -p issuer/.well-known issuer/openid/v1\n" +
                          write_new_file("issuer/.well-known/openid-configuration", document) +
                          write_new_file("issuer/openid/v1/jwks", key_set),
              .terraform =
                  output("issuer_files", hcl_value({{".well-known/openid-configuration", document},
                                                    {"openid/v1/jwks", key_set}}))});
  recipe.add({.caption = "serve the two files to anyone, and again whenever the hub's keys change",
              .by_hand = discovery_url(issuer.url) + "\n" + keys_url});
}

void add_rights_of(Recipe& recipe, const Authentication& file, const Rights& rights) {
  if (!file.users.empty()) {
    add_binding(recipe, rights, "User", file.users);
  } else if (!rights.role.empty()) {
    recipe.add({.caption = "the present file decides the user's name, so bind the name that this "
                           "shows, once the login works",
                .by_hand = "kubectl auth whoami"});
  }
}

}  // namespace

void add_binding(Recipe& recipe, const Rights& rights, const std::string& kind,
                 const std::vector<std::string>& names) {
  rbac::Grant grant{.role = rights.role, .namespaces = rights.namespaces};
  for (const std::string& name : names) {
    grant.subjects.push_back({.kind = kind, .name = name});
  }
  add_grant(recipe, grant, nullptr);
}

void add_binding(Recipe& recipe, const Rights& rights, const Term& user) {
  add_grant(recipe,
            {.subjects = {{.kind = "User", .name = std::string{kLaterUser}}},
             .role = rights.role,
             .namespaces = rights.namespaces},
            &user);
}

std::string applied(std::string_view lines, std::string_view kubectl) {
  std::string commands;
  for (const std::string_view line : split(trim(lines), '\n')) {
    commands += fmt::format("{} \\\n  --dry-run=client -o yaml | {} apply -f -\n", line, kubectl);
  }
  return commands;
}

std::string kubectl_on_hub(Recipe& recipe) {
  return command({"kubectl", option("context", recipe.variable("hub_context",
                                                               "an admin context of the hub"))});
}

void add_way_to_keys(Recipe& recipe, const Issuer& issuer) {
  if (issuer.reach == Reach::kToPublish) {
    add_files_to_host(recipe, issuer);
  }
  for (const Block& block : open_keys(issuer, kubectl_on_hub(recipe))) {
    recipe.add({.caption = block.caption, .commands = block.text});
  }
}

void add_change_of_issuer(Recipe& recipe, const Issuer& issuer) {
  if (!issuer.former_url.empty()) {
    for (const Block& block : add_issuer({.url = issuer.former_url}, issuer.url)) {
      recipe.add({.caption = block.caption, .by_hand = block.text});
    }
  }
}

void require_public_keys(const Issuer& issuer, std::string_view cloud) {
  if (issuer.reach == Reach::kOpenHub || issuer.reach == Reach::kClosedHub ||
      is_default_issuer(issuer.url) || !issuer.url.starts_with("https://") ||
      !issuer.discovery_url.empty()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("{} cannot fetch the keys of the issuer {}", cloud, issuer.url),
          .help = "choose a public https address where you can host two files, such as a bucket's, "
                  "and pass it as --issuer, with the hub's context as --identity-context"});
  }
}

Recipe steps_around_file(const Trust& trust, const Authentication& file, const Rights& rights) {
  Recipe recipe;
  add_way_to_keys(recipe, trust.issuer);
  add_rights_of(recipe, file, rights);
  add_change_of_issuer(recipe, trust.issuer);
  return recipe;
}

Recipe api_server_recipe(const Trust& trust, const Authentication& file, const Rights& rights) {
  Recipe recipe;
  add_way_to_keys(recipe, trust.issuer);
  if (file.is_needed) {
    recipe.add({.caption = "write the API server's configuration",
                .commands = write_new_file("authentication.yaml", file.text),
                .terraform = output("authentication_configuration", hcl_value(file.text))});
    recipe.add({.caption = join(file.notes, "; ")});
  }
  add_rights_of(recipe, file, rights);
  add_change_of_issuer(recipe, trust.issuer);
  return recipe;
}

}  // namespace k8s_auth::trust
