#include "k8s_auth/cache/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "k8s_auth/base/text.h"

namespace k8s_auth {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
constexpr std::string_view kFolderName = "argocd-k8s-auth";

struct CachePlace {
  std::string base;
  std::string name;
  int missing_levels;  // how much of `base` may be made
  bool follows_link = true;
  bool temporary = false;
};

// In a folder of another user's, that user could swap ours; and root must not litter there.
bool is_ours_or_roots(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0);
}

void make_folders(const std::string& path, int levels) {
  if (levels == 0 || path_exists(path)) {
    return;
  }
  const std::string parent = parent_folder(path);
  make_folders(parent, levels - 1);
  if (is_ours_or_roots(parent)) {
    mkdir(path.c_str(), 0700);
  }
}

Descriptor open_base(const CachePlace& place, bool create, std::string& problem) {
  const int flags = O_PATH | O_CLOEXEC | (place.follows_link ? 0 : O_NOFOLLOW);
  Descriptor base{::open(place.base.c_str(), flags)};
  if (!base && errno == ENOENT && create) {
    make_folders(place.base, place.missing_levels);
    base = Descriptor{::open(place.base.c_str(), flags)};
  }
  struct stat status {};
  if (!base || fstat(base.get(), &status) != 0) {
    problem = errno == ENOENT ? "the folder above it is missing and cannot be made"
                              : system_reason(errno);
  } else if (S_ISLNK(status.st_mode)) {
    problem = "the folder above it is a symbolic link";
  } else if (status.st_uid != geteuid() && status.st_uid != 0) {
    problem = fmt::format("the folder above it belongs to uid {}", status.st_uid);
  }
  return problem.empty() ? std::move(base) : Descriptor{};
}

Descriptor open_private(const Descriptor& parent, const char* name, bool create,
                        std::string& problem) {
  Descriptor folder{openat(parent.get(), name, kFolderFlags | O_NOFOLLOW)};
  if (!folder && errno == ENOENT && create &&
      (mkdirat(parent.get(), name, 0700) == 0 || errno == EEXIST)) {
    folder = Descriptor{openat(parent.get(), name, kFolderFlags | O_NOFOLLOW)};
  }
  struct stat status {};
  if (!folder || fstat(folder.get(), &status) != 0) {
    problem = errno == ENOTDIR || errno == ELOOP ? "it is a symbolic link or a file"
                                                 : system_reason(errno);
  } else if (status.st_uid != geteuid()) {
    problem = fmt::format("it belongs to uid {}", status.st_uid);
  } else if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    problem = fmt::format("others can write to it (mode {:04o})", status.st_mode & 07777U);
  } else if ((status.st_mode & 0777U) != 0700 && fchmod(folder.get(), 0700) != 0) {
    problem = "it cannot be made private: " + system_reason(errno);
  }
  return problem.empty() ? std::move(folder) : Descriptor{};
}

}  // namespace

std::optional<CacheFolder> CacheFolder::open(const CachePlaces& places, Missing missing,
                                             std::vector<std::string>& problems) {
  const std::string name{kFolderName};
  const std::array<CachePlace, 4> candidates{{
      {.base = std::string{trim_end(places.chosen, "/")},
       .name = name,
       .missing_levels = 16,
       .follows_link = false},
      {.base = places.xdg_cache_home, .name = name, .missing_levels = 16},
      {.base = places.home.empty() ? "" : places.home + "/.cache",
       .name = name,
       .missing_levels = 1},
      {.base = places.temporary,
       .name = fmt::format("{}-{}", name, geteuid()),
       .missing_levels = 0,
       .temporary = true},
  }};
  const bool create = missing == Missing::kCreate;
  for (const CachePlace& place : candidates) {
    if (place.base.empty()) {
      continue;
    }
    std::string problem;
    const Descriptor base = open_base(place, create, problem);
    Descriptor folder =
        base ? open_private(base, place.name.c_str(), create, problem) : Descriptor{};
    if (folder && faccessat(folder.get(), ".", W_OK, 0) != 0) {
      problem = system_reason(errno);
    }
    std::string path = place.base + "/" + place.name;
    if (problem.empty()) {
      return CacheFolder{std::move(folder), std::move(path), place.temporary};
    }
    problems.push_back(fmt::format("{}: {}", path, problem));
    if (!create && !places.chosen.empty()) {
      break;  // whoever lists or clears one folder does not mean another
    }
  }
  return std::nullopt;
}

Descriptor CacheFolder::subfolder(const char* name, Missing missing) const {
  std::string problem;
  return open_private(descriptor_, name, missing == Missing::kCreate, problem);
}

}  // namespace k8s_auth
