#include "k8s_auth/cache/folder.h"

#include <fmt/core.h>

#include <array>

#include "k8s_auth/os/paths.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {

std::optional<CacheFolder> CacheFolder::open(const CachePlaces& places, Missing missing,
                                             std::vector<std::string>& problems) {
  const std::string name = "argocd-k8s-auth";
  const std::array<FolderPlace, 4> candidates{{
      {.parent = std::string{trim_end(places.chosen, "/")},
       .name = name,
       .missing_levels = 16,
       .follows_link = false},
      {.parent = places.of_system, .name = name, .missing_levels = 16},
      {.parent = places.home.empty() ? "" : cache_folder_in(places.home),
       .name = name,
       .missing_levels = 1},
      {.parent = places.temporary, .name = fmt::format("{}-{}", name, user_id())},
  }};
  for (const FolderPlace& place : candidates) {
    if (place.parent.empty()) {
      continue;
    }
    std::string path = in_folder(place.parent, place.name);
    std::string problem;
    if (PrivateFolder folder = PrivateFolder::open(place, missing, problem)) {
      return CacheFolder{std::move(folder), std::move(path), &place == &candidates.back()};
    }
    problems.push_back(fmt::format("{}: {}", path, problem));
  }
  return std::nullopt;
}

}  // namespace k8s_auth
