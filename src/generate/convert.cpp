#include "k8s_auth/generate/convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/generate/edited_kubeconfig.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::generate {
namespace {

using EditedFiles = std::list<EditedKubeconfig>;

// A list may name one file in two ways, and its lock can be taken only once.
EditedFiles open_kubeconfigs(SettingsReader& settings) {
  EditedFiles files;
  for (const std::string& path : kubeconfig_paths(settings)) {
    if (std::ranges::none_of(files, [&path](const EditedKubeconfig& file) {
          return is_same_file(file.path(), path);
        })) {
      files.emplace_back(path, settings);
    }
  }
  return files;
}

std::string user_of_context(EditedFiles& files, const Value& wanted) {
  for (EditedKubeconfig& file : files) {
    for (const Json& context : array_at(file.content(), "contexts")) {
      if (text_at(context, "name") == wanted.text) {
        return text_at(member(context, "context"), "user");
      }
    }
  }
  fail({.code = Exit::kInvalid,
        .message = fmt::format("no context is called \"{}\"", wanted.text),
        .origin = wanted.origin,
        .help = "`kubectl config get-contexts` lists them"});
}

bool has_typed_secret(const Settings& settings) {
  return std::ranges::any_of(typed_flags(settings).assignments, [](const Assignment& flag) {
    const Setting* setting = setting_for_flag(settings_of(nullptr), flag.name);
    return setting != nullptr && setting->kind == Kind::kSecret;
  });
}

// The auth-provider need not record the scopes of its sign-in, but the cluster may name the user by
// a claim that only one of them brings.
std::vector<std::string> scopes_of(const Json& config) {
  const std::string listed = text_at(config, "extra-scopes");
  std::vector<std::string> scopes;
  for (const std::string_view scope : split(listed, ',')) {
    scopes.emplace_back(trim(scope));
  }
  std::erase(scopes, "");
  const Json claims = jwt_payload(text_at(config, "id-token"));
  for (const auto& [claim, scope] :
       {std::pair{"email", "email"}, {"name", "profile"}, {"preferred_username", "profile"}}) {
    if (claims.contains(claim) && std::ranges::count(scopes, scope) == 0) {
      scopes.emplace_back(scope);
    }
  }
  return scopes;
}

bool convert_oidc_provider(Json& user, const std::string& place, const std::string& command,
                           SettingsReader& settings) {
  const Json& config = member(member(user, "auth-provider"), "config");
  if (text_at(config, "idp-issuer-url").empty() || text_at(config, "client-id").empty()) {
    settings.warn(
        {.message = fmt::format(
             "left {} as it is: its auth-provider lacks idp-issuer-url or client-id", place)});
    return false;
  }
  const std::string roots = text_at(config, "idp-certificate-authority-data");
  std::vector<std::string> arguments{"oidc"};
  for (const auto& [flag, value] :
       Fields{{"--oidc-issuer-url", text_at(config, "idp-issuer-url")},
              {"--oidc-client-id", text_at(config, "client-id")},
              {"--oidc-extra-scope", join(scopes_of(config), ",")},
              {"--oidc-certificate-authority-data", roots},
              {"--oidc-certificate-authority",
               roots.empty() ? text_at(config, "idp-certificate-authority") : ""}}) {
    if (!value.empty()) {
      arguments.insert(arguments.end(), {flag, value});
    }
  }
  Json exec{{"apiVersion", kExecApiV1Beta1}, {"command", command}, {"args", arguments}};
  if (const std::string secret = text_at(config, "client-secret"); !secret.empty()) {
    exec["env"].push_back({{"name", "ARGOCD_K8S_AUTH_OIDC_CLIENT_SECRET"}, {"value", secret}});
  }
  user.erase("auth-provider");
  user["exec"] = std::move(exec);
  settings.warn({.message = place + " must sign in once more, in a browser",
                 .help = "the provider must allow this client the redirect http://localhost:8000; "
                         "or add --grant-type device-code to `args`"});
  return true;
}

// `kubectl k8s-auth` is this program already, so only the arguments after those words may change.
void convert_user(const UserConverter& convert, Json& user, const std::string& place,
                  const Settings& settings) {
  const Json before = member(user, "exec");
  const ExecStanza stanza = stanza_of(before);
  if (stanza.command != kKubectlPluginName || text_at(before, "command") == stanza.command) {
    convert(user, place);
    return;
  }
  Json direct = user;
  direct["exec"]["command"] = stanza.command;
  direct["exec"]["args"].erase(0);
  if (!convert(direct, place)) {
    return;
  }
  if (Json& exec = direct["exec"]; !settings.peek(kExecCommand)) {
    exec["command"] = before["command"];
    exec["args"].insert(exec["args"].begin(), before["args"][0]);
  }
  user = std::move(direct);
}

}  // namespace

bool convert_other_plugin(Json& user, const std::string& place, const std::string& command,
                          SettingsReader& settings) {
  if (text_at(member(user, "auth-provider"), "name") == "oidc" && member(user, "exec").is_null()) {
    return convert_oidc_provider(user, place, command, settings);
  }
  const ExecStanza stanza = stanza_of(member(user, "exec"));
  const Provider* provider = counterpart_of(stanza);
  if (provider == nullptr || provider->stanzas.replaces == nullptr ||
      !provider->stanzas.replaces(stanza)) {
    return false;
  }
  Json& exec = user["exec"];
  try {
    if (needs_translation(*provider, stanza)) {
      exec["args"] = equivalent_arguments(*provider, stanza, settings);
    }
  } catch (const Error& error) {
    settings.warn({.message = fmt::format("left {} as it is: {}", place, error.what())});
    return false;
  }
  exec["command"] = command;
  exec.erase("installHint");
  if (stanza.api_version != kExecApiV1) {
    exec["apiVersion"] = kExecApiV1Beta1;
  }
  return true;
}

void convert_kubeconfig(const UserConverter& convert, SettingsReader& settings) {
  EditedFiles files = open_kubeconfigs(settings);
  std::optional<std::string> only_user;
  if (const Value context = settings.get(kContext)) {
    only_user = user_of_context(files, context);
  }

  // The first file to name a user supplies it, so the later ones are not in use.
  std::set<std::string> named;
  for (EditedKubeconfig& file : files) {
    if (array_at(file.content(), "users").empty()) {
      continue;
    }
    for (Json& entry : file.content()["users"]) {
      const std::string name = text_at(entry, "name");
      const std::string place = fmt::format("user {} ({})", name, file.path());
      if (named.insert(name).second && only_user.value_or(name) == name &&
          member(entry, "user").is_object()) {
        convert_user(convert, entry["user"], place, settings);
      }
    }
    if (has_typed_secret(settings)) {
      file.gains_secret();
    }
    file.prepare();
  }
  bool has_changed = false;
  for (EditedKubeconfig& file : files) {
    has_changed = file.save() || has_changed;
  }
  if (!has_changed) {
    report_change("No user needs to be converted.", settings.is_on(kDryRun));
  }
}

}  // namespace k8s_auth::generate
