#include "k8s_auth/cache/store.h"

#include <algorithm>

#include "cache/layout.h"
#include "k8s_auth/cache/keyring.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/os/files.h"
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

constexpr std::size_t kSmallCache = 256;
constexpr Seconds kSweepInterval{60};

std::optional<CacheEntry> entry_in(const PrivateFolder& tokens, const std::string& name) {
  return is_entry_name(name) ? parse_entry(tokens.read(name).value_or(""), name) : std::nullopt;
}

bool is_on(const Keyring* keyring) { return keyring != nullptr && keyring->is_on(); }

bool write_entry(const PrivateFolder& tokens, const std::string& name, CacheEntry entry,
                 Keyring* keyring) {
  if (entry.token && !entry.is_encrypted && is_on(keyring)) {
    entry.token->credential =
        Secret::with_public_words(keyring->encrypt(name, format_entry(entry, name)));
    entry.is_encrypted = true;
  }
  if (const Outcome written = tokens.write(name, format_entry(entry, name)); !written) {
    log::debug("cache: cannot write the entry: {}", written.reason());
    return false;
  }
  tokens.set_modified_at(name, entry.useless_at());
  return true;
}

void encrypt_entry(const PrivateFolder& tokens, const std::string& name, const CacheEntry& entry,
                   Keyring* keyring) {
  if (entry.token && !entry.is_encrypted && is_on(keyring) &&
      !write_entry(tokens, name, entry, keyring)) {
    tokens.remove(name);
  }
}

// A token from an encrypted sign-in serves every run that could use that sign-in. Any other is
// missing to a run that does not ask for the keyring.
std::optional<CacheEntry> decrypted(const CacheEntry& entry, const std::string& name,
                                    Keyring* keyring) {
  const Secret* encrypted = entry.token ? std::get_if<Secret>(&entry.token->credential) : nullptr;
  if (encrypted == nullptr || keyring == nullptr ||
      (!keyring->is_on() && entry.token->sign_ins.empty())) {
    return std::nullopt;
  }
  try {
    keyring->turn_on_with_key_of(encrypted->reveal());
    return parse_entry(keyring->decrypt(name, encrypted->reveal()).value_or(""), name);
  } catch (const Error& error) {
    log::debug("cache: cannot decrypt the entry: {}", error.what());
    return std::nullopt;
  }
}

template <typename Act>
void for_tokens_from(const CacheFolder& folder, std::string_view sign_in, const Act& act) {
  const PrivateFolder tokens = folder.subfolder(kTokensFolder, CacheFolder::Missing::kSkip);
  for (const std::string& name : tokens.list()) {
    const auto entry = entry_in(tokens, name);
    if (!entry && is_entry_name(name)) {
      tokens.remove(name);
    } else if (entry && entry->token && std::ranges::count(entry->token->sign_ins, sign_in) > 0) {
      act(tokens, name, *entry);
    }
  }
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
  return CacheSlot{std::move(tokens), to_hex(*id), folder.keyring};
}

CacheEntry CacheSlot::read() const {
  const std::string name = id_ + ".json";
  const auto text = tokens_.read(name);
  CacheEntry entry = (text ? parse_entry(*text, name) : std::nullopt).value_or(CacheEntry{});
  encrypt_entry(tokens_, name, entry, keyring_);
  return entry.is_encrypted ? decrypted(entry, name, keyring_).value_or(CacheEntry{}) : entry;
}

bool CacheSlot::write(CacheEntry entry) const {
  entry.serial = to_hex(random_bytes(8));
  return write_entry(tokens_, id_ + ".json", std::move(entry), keyring_);
}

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

void drop_tokens_from(const CacheFolder& folder, std::string_view sign_in) {
  for_tokens_from(folder, sign_in,
                  [](const PrivateFolder& tokens, const std::string& name,
                     const CacheEntry& /*entry*/) { tokens.remove(name); });
}

void encrypt_tokens_from(const CacheFolder& folder, std::string_view sign_in) {
  for_tokens_from(
      folder, sign_in,
      [&](const PrivateFolder& tokens, const std::string& name, const CacheEntry& entry) {
        encrypt_entry(tokens, name, entry, folder.keyring);
      });
}

std::size_t clear_tokens(const CacheFolder& folder) {
  return clear_subfolder(folder, kTokensFolder);
}

std::size_t clear_sign_ins(const CacheFolder& folder) {
  const std::size_t removed = clear_subfolder(folder, kSignInsFolder);
  if (folder.keyring != nullptr) {
    folder.keyring->discard_key(folder);
  }
  return removed;
}

void remove_cache(const CacheFolder& folder) {
  clear_tokens(folder);
  clear_sign_ins(folder);
  for (const char* name : {kTokensFolder, kSignInsFolder, kKeyFile, kSweptFile}) {
    folder.remove(name);
  }
  remove_empty_folder(folder.path());
}

}  // namespace k8s_auth
