#include "cli/cache_folders.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::cli {
namespace {

constexpr std::string_view kKubeCacheVariable = "KUBECACHEDIR";

std::optional<CacheFolder> open_cache(CachePlaces places, CacheFolder::Missing missing) {
  places.chosen = with_home(places.chosen, places.home);  // as `oidc` does
  std::vector<std::string> problems;
  auto folder = CacheFolder::open(places, missing, problems);
  for (const std::string& problem : problems) {
    log::debug("cache: not using {}", problem);
  }
  return folder;
}

void add_choices(const ExecStanza& stanza, std::vector<std::string>& chosen) {
  for (const std::string_view name : {kCacheDir.flag, kCacheDir.flag_alias}) {
    const std::string flag = fmt::format("--{}", name);
    std::string_view previous;
    for (const std::string& word : stanza.arguments) {
      if (previous == flag) {
        chosen.push_back(word);
      } else if (word.starts_with(flag + "=")) {
        chosen.push_back(word.substr(flag.size() + 1));
      }
      previous = word;
    }
  }
  for (const Assignment& variable : stanza.environment) {
    if (variable.name == kCacheDir.variables[0] || variable.name == kKubeCacheVariable) {
      chosen.push_back(variable.value);
    }
  }
}

// The folder that a login with these settings uses. Nothing if it has none yet.
// Only an attempt to make the chosen folder shows whether logins have had to go to the next.
std::optional<CacheFolder> cache_of_login(SettingsReader& settings) {
  const CachePlaces places = read_cache_places(settings);
  return open_cache(
      places, places.chosen.empty() ? CacheFolder::Missing::kSkip : CacheFolder::Missing::kCreate);
}

}  // namespace

std::vector<Cluster> plugin_users(SettingsReader& settings) {
  const auto unless_unreadable = [](const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      log::debug("no user is taken from a kubeconfig: {}", error.what());
    }
  };
  std::vector<std::string> paths;
  unless_unreadable([&] { paths = kubeconfig_paths(settings); });
  std::vector<Cluster> users;
  for (const std::string& path : paths) {
    unless_unreadable([&] {
      const std::string text = settings.files().read_text_input(
          path, {"the kubeconfig", Exit::kInvalid, kManifestLimit});
      const KubeconfigFile file = parse_kubeconfig(text, path);
      for (const Json& user : array_at(file.content, "users")) {
        if (const Json& exec = member(member(user, "user"), "exec"); exec.is_object()) {
          users.push_back({.place = fmt::format("user {} ({})", text_at(user, "name"), path),
                           .exec = stanza_of(exec)});
        }
      }
    });
  }
  return users;
}

std::vector<CacheFolder> caches_in_use(SettingsReader& settings,
                                       const std::vector<CachePlaces>& more) {
  std::vector<CacheFolder> folders;
  const auto add = [&folders](std::optional<CacheFolder> folder) {
    if (folder && std::ranges::count(folders, folder->path(), &CacheFolder::path) == 0) {
      folders.push_back(*std::move(folder));
    }
  };
  add(cache_of_login(settings));
  if (settings.peek(kCacheDir) && more.empty()) {
    return folders;
  }
  std::vector chosen{settings.process_variable(kKubeCacheVariable)};
  for (const Cluster& user : plugin_users(settings)) {
    add_choices(user.exec.value(), chosen);
  }
  CachePlaces places = read_cache_places(settings);
  for (const std::string& place : chosen) {
    places.chosen = place;
    add(open_cache(places, CacheFolder::Missing::kSkip));
  }
  for (const CachePlaces& other : more) {
    add(open_cache(other, CacheFolder::Missing::kSkip));
  }
  return folders;
}

std::optional<CacheFolder> cache_of_kubelogin(SettingsReader& settings) {
  Setting folder = kCacheDir;
  folder.variables[1] = kKubeCacheVariable;
  settings.continue_with(settings.redeclaring(kCacheDir, folder));
  return cache_of_login(settings);
}

}  // namespace k8s_auth::cli
