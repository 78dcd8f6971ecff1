#include "k8s_auth/login/sources.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/settings/settings.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

const Provider& choose_provider(const Cluster& cluster, const Provider* named) {
  const Provider* asked = cluster.exec ? counterpart_of(*cluster.exec) : nullptr;
  if (asked != nullptr && named != nullptr && asked->cloud != named->cloud) {
    if (needs_translation(*asked, *cluster.exec)) {
      return *named;
    }
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the command line says {}, but this cluster logs in with {}",
                                 named->command, asked->command),
          .origin = cluster.place,
          .help = "leave the command out: the cluster's args name it"});
  }
  if (asked != nullptr || (cluster.exec && named != nullptr)) {
    return asked != nullptr ? *asked : *named;
  }
  if (!cluster.exec) {
    fail({.code = Exit::kMissing,
          .message = "this cluster runs no credential plugin",
          .origin = cluster.place,
          .help = "give a Secret an execProviderConfig or awsAuthConfig, or a kubeconfig's user an "
                  "exec"});
  }
  std::vector<std::string> logins;
  for (const Provider* provider : providers()) {
    if (!provider->reads_kubeconfig_itself) {
      logins.emplace_back(provider->command);
    }
  }
  fail({.code = Exit::kInvalid,
        .message = fmt::format("the args for {} name none of our logins",
                               base_name(split(cluster.exec->command, ' ').front())),
        .origin = cluster.place,
        .help =
            fmt::format("they should start with {} or {}; no other command is ever run",
                        join(std::vector(logins.begin(), logins.end() - 1), ", "), logins.back())});
}

void warn_of_ignored(SettingsReader& settings, const Layer& layer, SettingTable known) {
  for (const Setting* setting : known) {
    const Assignment* assignment = layer.find_setting(*setting);
    // How a run is reported is this run's business, and not worth a word.
    if (setting->operator_only && assignment != nullptr &&
        std::ranges::count(kReportSettings, setting) == 0) {
      settings.warn(
          {.message = fmt::format("--{} is not taken from a Secret or a kubeconfig", setting->flag),
           .origin = layer.origin_of(*assignment),
           .help = "it applies when the client runs us; here, pass it yourself"});
    }
  }
}

Layer arguments_layer(SettingsReader& settings, const Cluster& cluster, const Provider& provider,
                      SettingTable known) {
  const ExecStanza& stanza = cluster.exec.value();
  Layer layer{.rank = Layer::Rank::kClusterArguments,
              .place = "the args of " + cluster.place,
              .from_cluster = true};
  try {
    if (needs_translation(provider, stanza)) {
      layer.assignments = provider.stanzas.translate(stanza, settings).assignments;
      return layer;
    }
    ParsedArguments parsed = parse_arguments(stanza.arguments, known);
    layer.assignments = std::move(parsed.flags);
    warn_of_stray_words(
        settings, parsed.words.size() - std::min<std::size_t>(parsed.words.size(), 1), layer.place);
  } catch (Error& error) {
    error.first().code = Exit::kInvalid;
    error.first().origin = layer.place;
    throw;
  }
  return layer;
}

// Whether a Secret or kubeconfig named the env files, and not the person who runs us.
bool are_env_files_a_clusters(const Settings& settings) {
  const auto names_them = [](const Layer& layer) {
    return layer.find_setting(kEnvFile) != nullptr;
  };
  const auto layer = std::ranges::find_if(settings.layers(), names_them);
  return layer != settings.layers().end() && layer->from_cluster;
}

}  // namespace

void warn_of_stray_words(SettingsReader& settings, std::size_t count, std::string origin) {
  if (count > 0) {
    // They are not quoted: one may be a secret that lost its flag.
    settings.warn({.message = fmt::format("ignoring {} stray {} after the command", count,
                                          count == 1 ? "word" : "words"),
                   .origin = std::move(origin),
                   .help = "each value needs its flag, and a switch takes one only after ="});
  }
}

std::optional<Cluster> load_cluster(SettingsReader& settings, const Provider* named) {
  const std::vector<Value> files = settings.all(kClusterSecret);
  const bool has_context = (named == nullptr || !named->reads_kubeconfig_itself) &&
                           (settings.peek(kKubeconfig) || settings.peek(kContext));
  if (has_context && !files.empty()) {
    fail({.code = Exit::kInvalid,
          .message = "both a cluster Secret and a kubeconfig are given",
          .help = "use either --cluster-secret, or --kubeconfig and --context"});
  }
  if (files.empty()) {
    if (const Value wanted = settings.peek(kCluster)) {
      settings.warn(
          {.message = "--cluster has no effect without --cluster-secret", .origin = wanted.origin});
    }
    return has_context ? std::optional{load_context(settings)} : std::nullopt;
  }
  std::vector<Cluster> clusters;
  std::vector<std::string> names;
  for (const Value& file : files) {
    names.push_back(file.text == "-" ? "stdin" : file.text);
    parse_cluster_secrets(read_manifests(file.text, settings.files().deadline()), names.back(),
                          clusters);
  }
  Cluster chosen =
      select_cluster(std::move(clusters), settings.get(kCluster).text, join(names, ", "));
  if (chosen.out_of_sight) {
    fail(*chosen.out_of_sight);
  }
  return chosen;
}

const Provider& add_cluster_layers(SettingsReader& settings, const Cluster& cluster,
                                   const Provider* named) {
  const Provider& provider = choose_provider(cluster, named);
  const ExecStanza& stanza = cluster.exec.value();
  SettingList known = settings_of(&provider);
  append_settings(known, kOutputSettings);
  append_settings(known, kReportSettings);
  std::vector<Layer> layers{{.rank = Layer::Rank::kClusterEnvironment,
                             .place = "the env of " + cluster.place,
                             .assignments = stanza.environment,
                             .from_cluster = true}};
  if (counterpart_of(stanza) == &provider) {
    layers.push_back(arguments_layer(settings, cluster, provider, known));
  } else {
    settings.warn(
        {.message = "this cluster's args name none of our logins, so only its env is used",
         .origin = cluster.place});
  }
  for (Layer& layer : layers) {
    warn_of_ignored(settings, layer, known);
    settings.continue_with(settings.with(std::move(layer)));
  }
  return provider;
}

void add_env_files(SettingsReader& settings) {
  constexpr std::size_t kMostEnvFiles = 16;
  constexpr std::size_t kMostVariables = 10'000;
  const std::vector<Value> paths = settings.all(kEnvFile);
  if (paths.size() > kMostEnvFiles) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("--env-file passes the limit of {} files", kMostEnvFiles),
          .origin = paths.front().origin});
  }
  const bool from_cluster = are_env_files_a_clusters(settings);
  if (from_cluster && !settings.has_process_environment()) {
    return;
  }
  for (const Value& path : paths) {
    if (auto fault = find_fault(kEnvFile, path, settings.files())) {
      settings.reject(kEnvFile, path, *std::move(fault));
      settings.raise_faults();
    }
    const std::string text = settings.files().read_text_input(path.text, {"the env file"});
    std::vector<Assignment> variables = parse_env_file(text, path.text);
    if (variables.size() > kMostVariables) {
      fail({.code = Exit::kInvalid,
            .message =
                fmt::format("{} passes the limit of {} variables", path.text, kMostVariables)});
    }
    settings.continue_with(settings.with({.rank = Layer::Rank::kFile,
                                          .place = path.text,
                                          .assignments = std::move(variables),
                                          .from_cluster = from_cluster}));
  }
}

Settings settings_to_hand_down(const Settings& settings, bool with_identity_variables) {
  constexpr std::array kShared{&kTimeout, &kNoCache, &kCacheDir, &kCacheMaxAge, &kCaFile};
  Settings handed;
  for (Layer layer : settings.layers()) {
    std::erase_if(layer.assignments, [&](const Assignment& each) {
      return layer.holds_flags()
                 ? setting_for_flag(kShared, each.name) == nullptr
                 : !with_identity_variables && each.name.starts_with("ARGOCD_K8S_AUTH_IDENTITY_");
    });
    if (layer.rank == Layer::Rank::kCommandLine || layer.rank == Layer::Rank::kProcess) {
      handed = handed.with(std::move(layer));
    }
  }
  return handed.redeclaring(kMinValidity, {.flag = kMinValidity.flag});
}

void apply_timeout(SettingsReader& settings, Deadline& deadline) {
  if (const Milliseconds length = settings.duration(kTimeout); length > Milliseconds{0}) {
    deadline = deadline.resized(length, static_cast<bool>(settings.peek(kTimeout)));
  }
}

Route read_route(SettingsReader& settings) {
  // A proxy is judged when a request needs it, and like Go we pass over a missing SSL_CERT_FILE.
  return {.https_proxy = settings.observe(kHttpsProxy).text,
          .http_proxy = settings.observe(kHttpProxy).text,
          .no_proxy = settings.observe(kNoProxy).text,
          .ca_file = settings.get(kCaFile).text,
          .cert_file = settings.observe(kCertFile).text,
          .cert_dirs = settings.observe(kCertDirs).text};
}

CachePlaces read_cache_places(SettingsReader& settings) {
  // From the process alone: a Secret does not choose where its token is kept.
  const auto absolute = [&settings](std::string_view variable) {
    std::string path = settings.process_variable(variable);
    return is_absolute(path) ? path : "";
  };
  Value chosen = settings.observe(kCacheDir);
  if (auto fault = chosen ? find_fault(kCacheDir, chosen, settings.files()) : std::nullopt) {
    fault->origin = chosen.origin;
    settings.tolerate(*std::move(fault));  // a cache problem never fails a login
    chosen.text.clear();
  }
  CachePlaces places{.chosen = chosen.text,
                     .of_system = absolute(kCacheVariable),
                     .home = absolute(kHomeVariable),
                     .temporary = absolute(kTemporaryVariable)};
  places.home = places.home.empty() ? account_home() : places.home;
  places.temporary = places.temporary.empty() ? temporary_folder() : places.temporary;
  return places;
}

Keyring keyring_of(const Settings& settings, Deadline& deadline) {
  const auto environment = [settings] {
    const Layer process = settings.has_process_environment() ? settings.layers().back() : Layer{};
    return Settings{}.with(process).helper_environment();
  };
  return {environment, deadline};
}

ExecInfo read_exec_info(const Settings& settings) {
  const std::string text = settings.process_variable("KUBERNETES_EXEC_INFO");
  if (trim(text).empty()) {
    return {};
  }
  const Json info = parse_object_or_null(text);
  const Json& spec = member(info, "spec");
  return {
      .present = true,
      .api_version = text_at(info, "apiVersion"),
      .interactive = !member(spec, "interactive").is_boolean() || is_true_at(spec, "interactive"),
      .server = printable_url(text_at(member(spec, "cluster"), "server")),
      .malformed = info.is_null()};
}

}  // namespace k8s_auth
