#include "k8s_auth/login/custody.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

// /var/run is a link to /run, and the kubelet's own links lead through folders below.
bool is_pods_token_path(const std::string& path) {
  const std::string plain = plain_path(path);
  return plain.ends_with("/token") && contains(plain, "run/secrets/kubernetes.io/serviceaccount/");
}

std::string read_pods_token(const Settings& settings) {
  const Value chosen = settings.peek(kServiceAccountDir);
  const std::string folder{chosen ? chosen.text : kServiceAccountDir.fallback};
  return std::string{trim(read_if_present(folder + "/token").value_or(""))};
}

// A placeholder where the settings do not tell.
std::string usual_audience(const Provider& provider, const Settings& settings, const Io& io) {
  try {
    SettingsReader reader{settings, FileAccess{io.deadline, true}};
    const std::string audience =
        provider.exchanger != nullptr ? provider.exchanger(reader, io).audience : "";
    reader.raise_faults();
    return audience.empty() ? "AUDIENCE" : audience;
  } catch (const Error&) {
    return "AUDIENCE";
  }
}

void keep_with_its_host(const Setting& setting, SettingsReader& settings) {
  const Value secret = settings.peek(setting);
  const Value host = settings.peek(*setting.goes_to);
  if (!secret || !host) {
    return;
  }
  const auto set_in = [](const Layer& layer, const Setting& wanted) {
    return Settings{}.with(layer).peek(wanted);
  };
  const auto layer = std::ranges::find_if(settings.layers(), [&](const Layer& each) {
    return set_in(each, setting).origin == secret.origin;
  });
  if (layer == settings.layers().end()) {
    return;
  }
  Value beside = set_in(*layer, *setting.goes_to);
  // A client merges a stanza's env into its own, and the plugin cannot tell the two apart.
  const bool only_when_merged = !beside && layer->rank == Layer::Rank::kClusterEnvironment;
  if (only_when_merged) {
    beside = set_in(settings.layers().back(), *setting.goes_to);
  }
  if (!beside || server_at(beside.text) == server_at(host.text)) {
    return;
  }
  Diagnostic fault{
      .code = Exit::kInvalid,
      .message = fmt::format("{} was set for {}, so it is not sent to {}", secret.source,
                             server_at(beside.text), server_at(host.text)),
      .origin = secret.origin,
      .notes = {fmt::format("{} replaces {}", host.origin, beside.origin)},
      .help = fmt::format("give {} a credential of its own, with {} set beside it; or set {} to "
                          "\"\" for this login",
                          server_at(host.text), beside.source, secret.source)};
  if (only_when_merged) {
    fault.message = "when a client runs this login, " + fault.message;
    settings.tolerate(std::move(fault));
  } else {
    settings.reject(setting, secret, std::move(fault));
  }
}

}  // namespace

std::string server_at(const std::string& address) {
  const auto url = parse_url(contains(address, "://") ? address : "https://" + address);
  return url ? url->host + ":" + url->effective_port() : printable_url(address);
}

void refuse_clusters_own_token(const Provider& provider, SettingsReader& settings, const Io& io) {
  if (provider.takes_clusters_own_token != nullptr && provider.takes_clusters_own_token(settings)) {
    return;
  }
  settings.screen_with([&provider, &io, given = Settings{settings},
                        pods_token = std::optional<std::string>{}](const std::string& place,
                                                                   std::string_view text) mutable {
    const std::string_view token = trim(text);
    if (!token.empty() && !pods_token) {
      pods_token = read_pods_token(given);
    }
    const bool is_pods = is_pods_token_path(place) || (!token.empty() && pods_token == token);
    if (!is_pods &&
        (token.empty() || !has_its_clusters_audience(jwt_claims(token).value_or(Claims{})))) {
      return;
    }
    const std::string audience = to_json_text(usual_audience(provider, given, io));
    fail({.code = Exit::kInvalid,
          .message = fmt::format(
              "{} holds {}, which is not sent on: whoever received it could act as that account",
              place,
              is_pods ? "the pod's own service account token"
                      : "a service account's token for its own cluster"),
          .help = fmt::format("project a token that only the receiver accepts, with the audience "
                              "{}, and name that file",
                              audience),
          .blocks = {{"the pod's volume",
                      fmt::format("- name: remote-token\n  projected:\n    sources:\n"
                                  "      - serviceAccountToken: {{path: token, audience: {}}}",
                                  audience)}}});
  });
}

void keep_secrets_with_their_hosts(const Provider& provider, SettingsReader& settings) {
  for (const Setting* setting : provider.settings) {
    if (setting->goes_to != nullptr &&
        std::ranges::count(settings.readings(), setting->name(), &Reading::name) > 0) {
      keep_with_its_host(*setting, settings);
    }
  }
}

std::string local_credential(const Evidence& login) {
  const std::vector<std::string>& places = login.settings.local_secrets();
  if (!places.empty()) {
    return "this machine's credential from " + join(places, " and ");
  }
  if (login.login.source.is_from_settings) {
    return "";
  }
  const std::string identity = login.login.identity().text();
  return fmt::format("this machine's {} credential{}", login.provider->cloud,
                     identity.empty() ? "" : " for " + identity);
}

std::string local_credential(const Cluster& cluster) {
  std::vector<std::string> files{cluster.token_file, cluster.client_key_file};
  std::erase(files, "");
  return files.empty() ? "" : "this machine's credential from " + join(files, " and ");
}

}  // namespace k8s_auth
