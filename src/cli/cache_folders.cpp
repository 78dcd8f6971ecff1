#include "cli/cache_folders.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/login/sources.h"

namespace k8s_auth::cli {
namespace {

constexpr std::string_view kKubeCacheVariable = "KUBECACHEDIR";

std::optional<CacheFolder> open_cache(CachePlaces places, CacheFolder::Missing missing) {
  if (places.chosen == "~" || places.chosen.starts_with("~/")) {
    places.chosen.replace(0, 1, places.home);  // as `oidc` does
  }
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

void add_kubeconfigs_choices(SettingsReader& settings, std::vector<std::string>& chosen) {
  try {
    for (const std::string& path : kubeconfig_paths(settings)) {
      const std::string text = settings.files().read_text_input(
          path, {"the kubeconfig", Exit::kInvalid, kManifestLimit});
      const KubeconfigFile file = parse_kubeconfig(text, path);
      for (const Json& user : array_at(file.content, "users")) {
        add_choices(stanza_of(member(member(user, "user"), "exec")), chosen);
      }
    }
  } catch (const Error& error) {
    log::debug("cache: no folder is taken from the kubeconfig: {}", error.what());
  }
}

}  // namespace

// Only an attempt to make the chosen folder shows whether logins have had to go to the next.
std::optional<CacheFolder> cache_of_login(SettingsReader& settings) {
  const CachePlaces places = read_cache_places(settings);
  return open_cache(
      places, places.chosen.empty() ? CacheFolder::Missing::kSkip : CacheFolder::Missing::kCreate);
}

std::vector<CacheFolder> caches_in_use(SettingsReader& settings) {
  std::vector<CacheFolder> folders;
  const auto add = [&folders](std::optional<CacheFolder> folder) {
    if (folder && std::ranges::count(folders, folder->path(), &CacheFolder::path) == 0) {
      folders.push_back(*std::move(folder));
    }
  };
  add(cache_of_login(settings));
  if (settings.peek(kCacheDir)) {
    return folders;
  }
  std::vector chosen{settings.process_variable(kKubeCacheVariable)};
  add_kubeconfigs_choices(settings, chosen);
  CachePlaces places = read_cache_places(settings);
  for (const std::string& place : chosen) {
    places.chosen = place;
    add(open_cache(places, CacheFolder::Missing::kSkip));
  }
  return folders;
}

}  // namespace k8s_auth::cli
