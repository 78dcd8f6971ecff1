#include "k8s_auth/cache/housekeeping.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "k8s_auth/cache/layout.h"
#include "k8s_auth/cache/lock.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kSmallCache = 256;
constexpr Seconds kSweepInterval{60};

std::optional<TimePoint> modified_at(const Descriptor& folder, const std::string& name) {
  struct stat status {};
  if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return std::nullopt;
  }
  return from_epoch(status.st_mtim.tv_sec);
}

std::optional<CacheEntry> entry_in(const Descriptor& tokens, const std::string& name) {
  return is_entry_name(name) ? parse_entry(read_in(tokens, name).value_or(""), name) : std::nullopt;
}

bool is_sweep_due(const CacheFolder& folder, TimePoint now) {
  const auto last = modified_at(folder.descriptor(), kSweptFile);
  return (!last || std::chrono::abs(now - *last) >= kSweepInterval) &&
         write_in(folder.descriptor(), kSweptFile, "", false);
}

// An entry's file is dated to its expiry, which saves reading the ones that still hold.
bool is_litter(const Descriptor& tokens, const std::string& name, TimePoint dated, TimePoint now) {
  if (dated > now) {
    return false;
  }
  const auto entry = entry_in(tokens, name);
  return entry ? entry->useless_at() <= now : dated + kSweepInterval <= now;
}

std::size_t clear_subfolder(const CacheFolder& folder, const char* subfolder) {
  const Descriptor files = folder.subfolder(subfolder, CacheFolder::Missing::kSkip);
  std::size_t removed = 0;
  for (const std::string& name : list_folder(files)) {
    if (is_own_name(name) && name.ends_with(".lock")) {
      remove_idle_lock(files, name);
    } else if (is_own_name(name) && unlinkat(files.get(), name.c_str(), 0) == 0 &&
               is_entry_name(name)) {
      ++removed;
    }
  }
  return removed;
}

}  // namespace

void sweep_cache(const CacheFolder& folder, TimePoint now, std::size_t most) {
  const Descriptor tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kSkip);
  std::vector<std::string> names = list_folder(tokens, kSmallCache);
  if (names.size() == kSmallCache) {
    if (!is_sweep_due(folder, now)) {
      return;
    }
    names = list_folder(tokens);
  }
  std::vector<std::pair<TimePoint, std::string>> kept;
  for (std::string& name : names) {
    const auto dated = is_own_name(name) ? modified_at(tokens, name) : std::nullopt;
    if (!dated) {
      continue;
    }
    if (!is_litter(tokens, name, *dated, now)) {
      if (is_entry_name(name)) {
        kept.emplace_back(*dated, std::move(name));
      }
    } else if (name.ends_with(".lock")) {
      remove_idle_lock(tokens, name);
    } else {
      unlinkat(tokens.get(), name.c_str(), 0);
    }
  }
  if (kept.size() > most) {
    std::sort(kept.begin(), kept.end());
    for (const auto& [dated, name] : std::span{kept}.first(kept.size() - most)) {
      unlinkat(tokens.get(), name.c_str(), 0);
    }
  }
}

std::vector<CacheEntry> list_cache(const CacheFolder& folder) {
  const Descriptor tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kSkip);
  std::vector<CacheEntry> entries;
  for (const std::string& name : list_folder(tokens)) {
    if (auto entry = entry_in(tokens, name)) {
      entries.push_back(*std::move(entry));
    }
  }
  return entries;
}

std::size_t clear_tokens(const CacheFolder& folder) {
  return clear_subfolder(folder, kTokensFolder);
}

std::size_t clear_sign_ins(const CacheFolder& folder) {
  return clear_subfolder(folder, kSignInsFolder);
}

void remove_cache(const CacheFolder& folder) {
  for (const char* subfolder : {kTokensFolder, kSignInsFolder}) {
    clear_subfolder(folder, subfolder);
    unlinkat(folder.descriptor().get(), subfolder, AT_REMOVEDIR);
  }
  for (const char* file : {kKeyFile, kSweptFile}) {
    unlinkat(folder.descriptor().get(), file, 0);
  }
  rmdir(folder.path().c_str());
}

}  // namespace k8s_auth
