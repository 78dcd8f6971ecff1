#include "doctor/policy/choices.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::doctor {
namespace {

// These change neither who logs in nor who receives the credential. Any setting that is not here
// needs the policy's leave, and so will a new one.
constexpr auto kHarmlessSettings = std::to_array<std::string_view>(
    {"cluster-name", "cluster-id", "region", "session-name", "AWS_ROLE_SESSION_NAME",
     "AWS_STS_REGIONAL_ENDPOINTS", "AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT",
     "AWS_SDK_LOAD_CONFIG", "AWS_MAX_ATTEMPTS", "AWS_ACCESS_KEY_ID", "tenant-id", "server-id",
     "environment", "pop-claims", "workload-identity-provider", "oidc-extra-scope",
     "oidc-client-key-id", "vault-kubernetes-namespace", "identity-audience", "NO_PROXY", "verbose",
     // Such a token only proves the pod to the cloud, for an account that is judged by itself.
     "federated-token-file", "AWS_WEB_IDENTITY_TOKEN_FILE"});

// A login that reads one of these files is whoever the file says.
constexpr auto kIdentityFiles = std::to_array<std::string_view>(
    {"credentials-file", "vault-token-file", "vault-secret-id-file"});

bool is_harmless(const Setting& setting, const std::string& value, const Provider& provider) {
  if (setting.kind == Kind::kUrl) {
    const Url url = parse_url(value).value_or(Url{});
    return url.scheme == "https" && provider.is_token_service != nullptr &&
           provider.is_token_service(url.host);
  }
  // The login's `Identity` shows what a switch or a method does, and a secret is the author's own.
  return setting.kind == Kind::kSwitch || setting.kind == Kind::kDuration ||
         setting.kind == Kind::kSecret || !setting.choices.empty() ||
         std::ranges::count(kHarmlessSettings, setting.name()) > 0;
}

void add_setting(const Setting& setting, const std::string& value, const std::string& origin,
                 std::vector<Choice>& choices) {
  if (setting.is_path() || setting.kind == Kind::kUrl) {
    const std::string kind = setting.is_path() ? "file:" : "";
    choices.push_back({kind + value, kind + shown_value(setting, value), origin});
    return;
  }
  // Google's chain of accounts is one value. A comma in a file's name is no such thing.
  for (const std::string_view part :
       &setting == &identity::kFrom ? std::vector<std::string_view>{value} : split(value, ',')) {
    choices.push_back({std::string{trim(part)}, shown_value(setting, trim(part)), origin});
  }
}

// Also what a stronger value hides, since the pod's variables may change which one wins.
void add_layer(const Layer& layer, const Provider& provider, std::vector<Choice>& choices) {
  SettingList known = settings_of(&provider);
  append_settings(known, kOutputSettings);
  append_settings(known, kReportSettings);
  for (const Assignment& given : layer.assignments) {
    const Setting* setting = layer.holds_flags() ? setting_for_flag(known, given.name)
                                                 : setting_for_variable(known, given.name);
    const std::string value{trim(given.value)};
    if (value.empty() && !contains(given.name, "=")) {
      continue;
    }
    if (setting == nullptr) {  // such as HOME or KUBECONFIG
      choices.push_back({given.name + "=" + value, shown_name(given.name) + "=…", layer.place});
    } else if (!is_harmless(*setting, value, provider)) {
      add_setting(*setting, value, layer.origin_of(given), choices);
    }
  }
}

// Those that can be read here. A policy has to list each by its path all the same.
void add_readable_env_files(SettingsReader& settings) {
  for (const Value& path : settings.all(kEnvFile)) {
    if (const auto text = read_if_present(path.text)) {
      settings.continue_with(settings.with({.rank = Layer::Rank::kFile,
                                            .place = path.text,
                                            .assignments = parse_env_file(*text, path.text),
                                            .from_cluster = true}));
    }
  }
}

// A webhook gives the pod variables that name its own identity, and some beat the Secret's.
Layer imagined_pod(const Provider& provider) {
  Layer pod{.rank = Layer::Rank::kClusterEnvironment};
  if (const Setting* setting = provider.names_identity[0]) {
    pod.assignments.push_back({std::string{setting->variables[0]}, std::string{kPodsOwn}});
  }
  std::erase_if(pod.assignments, [](const Assignment& each) { return each.name.empty(); });
  return pod;
}

bool reads_identity_from_file(const Reading& reading) {
  return reading.value && (reading.value.source == "--profile" ||
                           std::ranges::count(kIdentityFiles, reading.name) > 0);
}

// The faults of the settings are another step's, so the login is built in spite of them.
bool names_its_identity(const Provider& provider, SettingsReader& settings) {
  settings.continue_with(settings.with(imagined_pod(provider)));
  if (provider.adapt != nullptr) {
    settings.continue_with(provider.adapt(settings));
  }
  const Value source = settings.peek(identity::kFrom);
  const bool is_federated = source && provider.exchanger != nullptr &&
                            (source.is_flag() || !provider.other_credential(settings));
  // As a variable it would yield to a credential that the pod's variables choose.
  if (is_federated && (source.is_flag() || provider.names_identity[0] == nullptr)) {
    return true;
  }
  const Io io{.deadline = settings.files().deadline()};
  const Identity identity = is_federated
                                ? Login{.hops = provider.exchanger(settings, io).hops}.identity()
                                : provider.resolve(settings, io).identity();
  return (!identity.account.empty() && identity.account != kPodsOwn) ||
         std::ranges::any_of(settings.readings(), reads_identity_from_file);
}

}  // namespace

std::vector<Choice> choices_of(const Cluster& cluster, const Provider& provider, const Plan& plan) {
  SettingsReader settings{Settings{}, FileAccess{plan.deadline, true}};
  add_cluster_layers(settings, cluster, &provider);
  if (plan.depth != Depth::kLint && !plan.is_outside) {
    add_readable_env_files(settings);
  }
  std::vector<Choice> choices;
  for (const Layer& layer : settings.layers()) {
    add_layer(layer, provider, choices);
  }
  if (!names_its_identity(provider, settings)) {
    choices.push_back({std::string{kPodsOwn}, std::string{kPodsOwn}, cluster.place});
  }
  return choices;
}

}  // namespace k8s_auth::doctor
