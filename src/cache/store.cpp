#include "k8s_auth/cache/store.h"

#include "cache/layout.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kFolderKeyLength = 32;

std::optional<std::string> read_folder_key(const PrivateFolder& folder) {
  auto key = folder.read(kKeyFile);
  return key && key->size() == kFolderKeyLength ? std::move(key) : std::nullopt;
}

// Runs that start together must agree on one key, so a good one is never replaced.
std::optional<std::string> folder_key(const PrivateFolder& folder, const PrivateFolder& tokens) {
  if (auto key = read_folder_key(folder)) {
    return key;
  }
  const std::string draft = to_hex(random_bytes(32)) + ".tmp";
  const std::string key = random_bytes(kFolderKeyLength);
  if (tokens.write(draft, key)) {
    if (!tokens.link(draft, folder, kKeyFile) && !read_folder_key(folder)) {
      folder.write(kKeyFile, key);
    }
    tokens.remove(draft);
  }
  return read_folder_key(folder);
}

// The folder's key lies beside the entries, so whoever reads a name can test guesses against it.
std::optional<std::string> digest_of(const std::string& key, const std::string& secret) {
  if (!contains(key, kHoldsPassword)) {
    return hmac_sha256(secret, key);
  }
  log::debug("cache: the login may hold a password, so its entry is named with scrypt");
  return slow_digest(secret, key);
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
  PrivateFolder tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kCreate);
  const auto secret = tokens ? folder_key(folder, tokens) : std::nullopt;
  const auto id = secret ? digest_of(spell_key(key), *secret) : std::nullopt;
  if (!id) {
    log::debug("cache: nothing can be kept in {}", folder.path());
    return std::nullopt;
  }
  return CacheSlot{std::move(tokens), to_hex(*id)};
}

CacheEntry CacheSlot::read() const {
  const std::string name = id_ + ".json";
  const auto text = tokens_.read(name);
  return (text ? parse_entry(*text, name) : std::nullopt).value_or(CacheEntry{});
}

bool CacheSlot::write(CacheEntry entry) const {
  const std::string name = id_ + ".json";
  entry.serial = to_hex(random_bytes(8));
  if (const Outcome written = tokens_.write(name, format_entry(entry, name)); !written) {
    log::debug("cache: cannot write the entry: {}", written.reason());
    return false;
  }
  tokens_.set_modified_at(name, entry.useless_at());
  return true;
}

}  // namespace k8s_auth
