#pragma once

#include <cstddef>
#include <vector>

#include "k8s_auth/cache/entry.h"
#include "k8s_auth/cache/folder.h"

namespace k8s_auth {

inline constexpr std::size_t kMostCacheEntries = 20'000;

// Removes expired entries, what killed runs left behind, and past `most` entries those that expire
// first. A large cache is swept once a minute at most.
void sweep_cache(const CacheFolder& folder, TimePoint now, std::size_t most = kMostCacheEntries);

std::vector<CacheEntry> list_cache(const CacheFolder& folder);

// Each returns how many it removed, and removes only files of ours.
std::size_t clear_tokens(const CacheFolder& folder);
std::size_t clear_sign_ins(const CacheFolder& folder);

// All of our files, and then our folders if nothing else is in them.
void remove_cache(const CacheFolder& folder);

}  // namespace k8s_auth
