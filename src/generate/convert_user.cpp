#include "k8s_auth/generate/convert_user.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/azure/provider.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/generate/stanza_flags.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::generate {
namespace {

// A login's flags, in kubelogin's order. A bare one is written only when it is typed. One marked
// `?` is otherwise carried over from the old entry, and one marked `!` must come from either.
struct Recipe {
  std::string_view login;
  std::string_view flags;
};

constexpr std::string_view kEveryLoginsFlags = "login !server-id ?cache-dir";
constexpr std::array kRecipes{
    Recipe{"devicecode", "!client-id !tenant-id ?environment ?legacy"},
    Recipe{"interactive",
           "!client-id !tenant-id ?environment ?pop-enabled ?pop-claims ?redirect-url ?login-hint"},
    Recipe{"spn",
           "!client-id !tenant-id ?environment client-secret client-secret-file client-certificate "
           "client-certificate-password ?legacy ?pop-enabled ?pop-claims "
           "disable-environment-override"},
    Recipe{"ropc",
           "!client-id !tenant-id ?environment username password ?legacy ?pop-enabled ?pop-claims"},
    Recipe{"msi", "client-id identity-resource-id"},
    Recipe{"azurecli", "tenant-id subscription"},
    Recipe{"azd", "tenant-id"},
    Recipe{"workloadidentity",
           "client-id tenant-id authority-host federated-token-file use-aks-workload-identity"},
    Recipe{"azurepipelines", "!tenant-id azure-pipelines-service-connection-id"},
};

struct Ingredient {
  std::string flag;
  bool carried = false;
  bool required = false;
};

std::vector<Ingredient> ingredients_of(std::string_view login) {
  const auto* recipe = std::ranges::find(kRecipes, login, &Recipe::login);
  if (recipe == kRecipes.end()) {
    fail({.code = Exit::kInvalid, .message = fmt::format("cannot convert to the login {}", login)});
  }
  const std::string words = fmt::format("{} {}", kEveryLoginsFlags, recipe->flags);
  std::vector<Ingredient> ingredients;
  for (const std::string_view word : split(words, ' ')) {
    ingredients.push_back({.flag = std::string{trim(word, "!?")},
                           .carried = word.starts_with('!') || word.starts_with('?'),
                           .required = word.starts_with('!')});
  }
  return ingredients;
}

// The provider's `adapt` redeclares the settings of `azure`, not their copies in its own table.
const Setting& adaptable(const Setting& setting) {
  const Setting* original = setting_for_flag(azure::kSettings, setting.flag);
  return original == nullptr ? setting : *original;
}

std::vector<std::string> exec_arguments(const Json& user) {
  std::vector<std::string> arguments;
  for (const Json& argument : array_at(member(user, "exec"), "args")) {
    arguments.push_back(argument.is_string() ? argument.get<std::string>()
                                             : to_json_text(argument));
  }
  return arguments;
}

bool has_azure_provider(const Json& user) {
  return text_at(member(user, "auth-provider"), "name") == "azure";
}

bool environment_supplies(const Json& user, const Setting& setting) {
  return std::ranges::any_of(array_at(member(user, "exec"), "env"), [&](const Json& variable) {
    return setting_for_variable(std::array{&setting}, text_at(variable, "name")) != nullptr &&
           !text_at(variable, "value").empty();
  });
}

void set_variable(Json& variables, std::string_view name, const std::string& value) {
  bool found = false;
  for (Json& variable : variables) {
    if (text_at(variable, "name") == name) {
      variable["value"] = value;
      found = true;
    }
  }
  if (!found) {
    variables.push_back({{"name", name}, {"value", value}});
  }
}

}  // namespace

SettingList get_token_flags() {
  SettingList table;
  append_settings(table, azure::get_token_provider().settings);
  append_settings(table, std::array{&identity::kServiceConnection, &kTimeout, &kCacheDir});
  std::erase_if(table, [](const Setting* setting) { return setting->flag.empty(); });
  return table;
}

UserConverter::UserConverter(SettingsReader& settings) : settings_(settings) {
  settings.continue_with(azure::get_token_provider().adapt(settings));
  const std::string login = settings.get(azure::kLogin).text;
  if (const Value given = settings.peek(azure::kLogin); !given && !given.origin.empty()) {
    settings.reject(azure::kLogin, given,
                    {.code = Exit::kMissing, .message = given.source + " is empty"});
  }
  settings.raise_faults();
  asked_.assignments.push_back({.name = "login", .value = login});

  const std::vector<Ingredient> ingredients = ingredients_of(login);
  const Layer typed = typed_flags(settings);
  for (const Setting* setting : table_) {
    const Assignment* flag = typed.find(setting->flag);
    if (flag == nullptr || flag->name == "login") {
      continue;
    }
    const bool is_outranked =
        flag->name == "identity-resource-id" && !typed.value_of("client-id").empty();
    if (is_outranked || std::ranges::count(ingredients, flag->name, &Ingredient::flag) == 0) {
      settings.warn(
          {.message = fmt::format("--{} is not written for the login {}", flag->name, login)});
      continue;
    }
    // As in kubelogin, a variable beats the flag. But a secret that nobody typed stays off the
    // disk.
    std::string value =
        setting->kind == Kind::kSecret ? flag->value : settings.get(adaptable(*setting)).text;
    if (setting->kind != Kind::kSwitch || settings.is_on(adaptable(*setting))) {
      asked_.assignments.push_back({.name = flag->name, .value = std::move(value)});
    } else if (flag->name == "pop-enabled") {
      asked_.assignments.push_back({.name = flag->name});  // the only switch that can be undone
    }
  }
  settings.raise_faults();
}

bool UserConverter::convert(Json& user, const std::string& place) {
  if (!has_azure_provider(user) &&
      !runs_kubelogin(text_at(member(user, "exec"), "command"), exec_arguments(user))) {
    return false;
  }
  std::vector<std::string> arguments{"get-token"};
  for (const Assignment& flag : new_flags(user, place).assignments) {
    append_flag(arguments, declared(flag.name), flag.value);
  }

  if (has_azure_provider(user)) {
    user["exec"] = {
        {"apiVersion", "client.authentication.k8s.io/v1beta1"},
        {"command", "kubelogin"},
        {"installHint", "Install argocd-k8s-auth, and link it into the PATH as kubelogin."}};
  }
  user.erase("auth-provider");
  Json& exec = user["exec"];
  if (text_at(exec, "apiVersion") != "client.authentication.k8s.io/v1") {
    exec["apiVersion"] = "client.authentication.k8s.io/v1beta1";
  }
  if (const Value command = settings_.peek(kKubeloginCommand)) {
    exec["command"] = command.text;
  }
  exec["args"] = arguments;
  update_environment(exec, place);
  return true;
}

Layer UserConverter::old_flags(const Json& user) const {
  if (!has_azure_provider(user)) {
    return known_flags(exec_arguments(user), table_);
  }
  const Json& config = member(member(user, "auth-provider"), "config");
  const bool legacy = integer_at(config, "config-mode").value_or(0) == 0;
  return {.assignments = {{.name = "server-id", .value = text_at(config, "apiserver-id")},
                          {.name = "client-id", .value = text_at(config, "client-id")},
                          {.name = "tenant-id", .value = text_at(config, "tenant-id")},
                          {.name = "environment", .value = text_at(config, "environment")},
                          {.name = "legacy", .value = legacy ? "true" : ""}}};
}

Layer UserConverter::new_flags(const Json& user, const std::string& place) const {
  const Layer old = old_flags(user);
  Layer flags;
  std::vector<Diagnostic> faults;
  for (const auto& [flag, carried, required] : ingredients_of(asked_.value_of("login"))) {
    const Layer& source = carried && asked_.find(flag) == nullptr ? old : asked_;

    if (std::string value = source.value_of(flag); !value.empty()) {
      flags.assignments.push_back({.name = flag, .value = std::move(value)});
    } else if (required && !environment_supplies(user, declared(flag))) {
      faults.push_back({.code = Exit::kMissing,
                        .message = fmt::format("--{} is required: the entry has none", flag),
                        .origin = place});
    }
  }
  if (parse_boolean(flags.value_of("pop-enabled")).value_or(false) ==
      flags.value_of("pop-claims").empty()) {
    faults.push_back({.code = Exit::kInvalid,
                      .message = "--pop-enabled and --pop-claims must come together",
                      .origin = place});
  }
  if (!faults.empty()) {
    throw Error{std::move(faults)};
  }
  return flags;
}

// `get-token` lets a variable beat its flag, so one that contradicts the request has to go.
void UserConverter::update_environment(Json& exec, const std::string& place) {
  const bool variables_count = asked_.find(azure::kFlagsOnly.flag) == nullptr;
  Json kept = Json::array();
  for (const Json& variable : array_at(exec, "env")) {
    const std::string name = text_at(variable, "name");
    const Setting* setting = variables_count ? setting_for_variable(table_, name) : nullptr;
    const Assignment* flag = setting == nullptr ? nullptr : asked_.find(setting->flag);
    if (flag == nullptr || flag->value == text_at(variable, "value")) {
      kept.push_back(variable);
    } else {
      settings_.warn(
          {.message = fmt::format("removed {}, which contradicts --{}", name, flag->name),
           .origin = place});
    }
  }
  if (const Value folder = settings_.peek(kAzureConfigDir);
      folder && asked_.value_of("login") == "azurecli") {
    set_variable(kept, "AZURE_CONFIG_DIR", folder.text);
  }
  if (kept != array_at(exec, "env")) {
    exec["env"] = std::move(kept);
  }
}

const Setting& UserConverter::declared(std::string_view flag) const {
  const Setting* setting = setting_for_flag(table_, flag);
  if (setting == nullptr) {
    fail({.code = Exit::kUnclassified, .message = fmt::format("get-token has no --{}", flag)});
  }
  return *setting;
}

}  // namespace k8s_auth::generate
