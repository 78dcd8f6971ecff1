#pragma once

#include <optional>
#include <string>

#include "k8s_auth/cache/entry.h"
#include "k8s_auth/cache/folder.h"

namespace k8s_auth {

// One text for a key, and a different one for every other key.
std::string spell_key(const CacheKey& key);

// Where one key's entry is kept.
class CacheSlot {
 public:
  // Nothing when the folder cannot hold entries.
  static std::optional<CacheSlot> open(const CacheFolder& folder, const CacheKey& key);

  // An entry that cannot be read is an empty one.
  [[nodiscard]] CacheEntry read() const;

  // When it cannot be written, the old one stays.
  [[nodiscard]] bool write(CacheEntry entry) const;
  void remove() const { tokens_.remove(id_ + ".json"); }

  [[nodiscard]] const PrivateFolder& tokens() const { return tokens_; }
  [[nodiscard]] const std::string& id() const { return id_; }

 private:
  CacheSlot(PrivateFolder tokens, std::string id)
      : tokens_(std::move(tokens)), id_(std::move(id)) {}

  PrivateFolder tokens_;
  std::string id_;
};

}  // namespace k8s_auth
