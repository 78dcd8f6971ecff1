#include "k8s_auth/cache/housekeeping.h"

#include <algorithm>

#include <filesystem>
#include "cache/layout.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kSmallCache = 256;
constexpr Seconds kSweepInterval{60};

std::optional<CacheEntry> entry_in(const PrivateFolder& tokens, const std::string& name) {
  return is_entry_name(name) ? parse_entry(tokens.read(name).value_or(""), name) : std::nullopt;
}

bool is_sweep_due(const CacheFolder& folder, TimePoint now) {
  const auto last = folder.modified_at(kSweptFile);
  return (!last || std::chrono::abs(now - *last) >= kSweepInterval) && folder.write(kSweptFile, "");
}

// An entry's file is dated to its expiry, which saves reading the ones that still hold.
bool is_litter(const PrivateFolder& tokens, const std::string& name, TimePoint dated,
               TimePoint now) {
  if (dated > now) {
    return false;
  }
  const auto entry = entry_in(tokens, name);
  return entry ? entry->useless_at() <= now : dated + kSweepInterval <= now;
}

// The file is closed first, as not every system removes an open one.
void remove_idle_lock(const PrivateFolder& folder, const std::string& name) {
  if (LockFile{folder, name, PrivateFolder::Missing::kSkip}.try_lock()) {
    folder.remove(name);
  }
}

std::size_t clear_subfolder(const CacheFolder& folder, const char* subfolder) {
  const PrivateFolder files = folder.subfolder(subfolder, CacheFolder::Missing::kSkip);
  std::size_t removed = 0;
  for (const std::string& name : files.list()) {
    if (is_own_name(name) && name.ends_with(".lock")) {
      remove_idle_lock(files, name);
    } else if (is_own_name(name) && files.remove(name) && is_entry_name(name)) {
      ++removed;
    }
  }
  return removed;
}

}  // namespace

void sweep_cache(const CacheFolder& folder, TimePoint now, std::size_t most) {
  const PrivateFolder tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kSkip);
  std::vector<std::string> names = tokens.list(kSmallCache);
  if (names.size() == kSmallCache) {
    if (!is_sweep_due(folder, now)) {
      return;
    }
    names = tokens.list();
  }
  std::vector<std::pair<TimePoint, std::string>> kept;
  for (std::string& name : names) {
    const auto dated = is_own_name(name) ? tokens.modified_at(name) : std::nullopt;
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
      tokens.remove(name);
    }
  }
  if (kept.size() > most) {
    std::sort(kept.begin(), kept.end());
    for (const auto& [dated, name] : std::span{kept}.first(kept.size() - most)) {
      tokens.remove(name);
    }
  }
}

std::vector<CacheEntry> list_cache(const CacheFolder& folder) {
  const PrivateFolder tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kSkip);
  std::vector<CacheEntry> entries;
  for (const std::string& name : tokens.list()) {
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
    folder.remove(subfolder);
  }
  for (const char* file : {kKeyFile, kSweptFile}) {
    folder.remove(file);
  }
  std::error_code not_empty;
  std::filesystem::remove(folder.path(), not_empty);
}

}  // namespace k8s_auth
