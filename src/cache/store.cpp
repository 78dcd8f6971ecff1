#include "k8s_auth/cache/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "k8s_auth/base/encoding.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/cache/layout.h"
#include "k8s_auth/crypto/digest.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kFolderKeyLength = 32;

std::optional<std::string> read_folder_key(const Descriptor& folder) {
  auto key = read_in(folder, kKeyFile);
  return key && key->size() == kFolderKeyLength ? std::move(key) : std::nullopt;
}

// Runs that start together must agree on one key, so a good one is never replaced.
std::optional<std::string> folder_key(const Descriptor& folder, const Descriptor& tokens) {
  if (auto key = read_folder_key(folder)) {
    return key;
  }
  const std::string draft = to_hex(random_bytes(32)) + ".tmp";
  if (write_in(tokens, draft, random_bytes(kFolderKeyLength), false)) {
    if (linkat(tokens.get(), draft.c_str(), folder.get(), kKeyFile, 0) != 0 &&
        !read_folder_key(folder)) {
      renameat(tokens.get(), draft.c_str(), folder.get(), kKeyFile);
    }
    unlinkat(tokens.get(), draft.c_str(), 0);
  }
  return read_folder_key(folder);
}

}  // namespace

std::string spell_key(const CacheKey& key) {
  std::string text;
  for (const std::string& part : key) {
    text.append(std::to_string(part.size())).append(":").append(part);
  }
  return text;
}

std::optional<CacheSlot> CacheSlot::open(const CacheFolder& folder, const CacheKey& key) {
  Descriptor tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kCreate);
  const auto secret = tokens ? folder_key(folder.descriptor(), tokens) : std::nullopt;
  if (!secret) {
    log::debug("cache: nothing can be kept in {}", folder.path());
    return std::nullopt;
  }
  return CacheSlot{std::move(tokens), to_hex(hmac_sha256(*secret, spell_key(key)))};
}

CacheEntry CacheSlot::read() const {
  const std::string name = id_ + ".json";
  const auto text = read_in(tokens_, name);
  return (text ? parse_entry(*text, name) : std::nullopt).value_or(CacheEntry{});
}

void CacheSlot::write(CacheEntry entry) const {
  const std::string name = id_ + ".json";
  entry.serial = to_hex(random_bytes(8));
  if (!write_in(tokens_, name, format_entry(entry, name), false)) {
    log::debug("cache: cannot write the entry: {}", system_reason(errno));
    unlinkat(tokens_.get(), name.c_str(), 0);
    return;
  }
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {to_epoch(entry.useless_at()), 0}}};
  utimensat(tokens_.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace k8s_auth
