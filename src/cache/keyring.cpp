#include "k8s_auth/cache/keyring.h"

#include <fmt/core.h>

#include "cache/layout.h"
#include "cache/lock.h"
#include "k8s_auth/crypto/cipher.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::size_t kKeyNameLength = 16;
constexpr Seconds kTimeToUnlock{120};

// Empty for anything else, which is therefore never passed to the keyring's program.
std::string key_name_in(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  return name.size() == kKeyNameLength && is_made_of(name, "") ? std::string{name} : "";
}

std::string key_name_of(const CacheFolder& folder) {
  return key_name_in(trim(folder.read(kKeyringFile).value_or("")));
}

}  // namespace

RunKeyring Keyring::runner() {
  return [this](Program program) { return run(std::move(program)); };
}

ProgramResult Keyring::run(Program program) {
  program.environment = environment_();
  program.limit = kTimeToUnlock;
  program.limit_help = "unlock the keyring first";
  if (!find_program(program)) {
    fail({.code = Exit::kCredentialFile,
          .message =
              fmt::format("the keyring cannot be used, as {} is not on the PATH", program.name),
          .help = "install it; Debian and Ubuntu have it in the package libsecret-tools"});
  }
  ProgramResult result = run_program(program, *deadline_);
  *deadline_ = deadline_->binding() ? *deadline_ : deadline_->renewed();
  return result;
}

const Secret& Keyring::key(const std::string& name) {
  if (const auto known = keys_.find(name); known != keys_.end()) {
    return known->second;
  }
  if (!refusal_) {
    const ProgramResult result = keyring_lookup(name, runner());
    const Secret text{std::string{trim(result.output)}};
    if (result.status == 0 && text.reveal().size() == 2 * kCipherKeyLength) {
      return keys_[name] = text;
    }
    refusal_ = {.code = Exit::kCredentialFile,
                .message =
                    "the keyring does not give the key to the sign-ins: it is locked or "
                    "not running, or the key was deleted",
                .reply = result.errors,
                .help =
                    "unlock the keyring in your desktop session; only if the key is gone for "
                    "good, run `argocd-k8s-auth cache clear --sign-ins` and sign in again"};
  }
  fail(*refusal_);
}

std::string Keyring::make_key(const CacheFolder& folder) {
  const PrivateFolder locks = folder.subfolder(kTokensFolder, CacheFolder::Missing::kCreate);
  std::optional<KeyLock> lock;
  wait_for_turn(lock, locks, to_hex(sha256(kKeyringFile)), {deadline_->clock(), kTimeToUnlock});
  if (std::string name = key_name_of(folder); !name.empty()) {
    return name;  // another run has made it
  }
  std::string name = to_hex(random_bytes(kKeyNameLength / 2));
  const Secret fresh{to_hex(random_bytes(kCipherKeyLength))};
  const ProgramResult stored = keyring_store(name, fresh.reveal(), runner());
  // Only reading it back proves that it is there.
  if (stored.status != 0 || trim(keyring_lookup(name, runner()).output) != fresh.reveal()) {
    fail({.code = Exit::kCredentialFile,
          .message = "the keyring does not take a key: it is locked or not running",
          .reply = stored.errors,
          .help = "unlock the keyring in your desktop session, or use --token-cache-storage disk"});
  }
  keys_[name] = fresh;
  if (const Outcome written = folder.write(kKeyringFile, name, true); !written) {
    log::debug("cache: the name of the keyring's key cannot be kept: {}", written.reason());
  }
  return name;
}

void Keyring::turn_on(const CacheFolder& folder) {
  const std::string name = key_name_of(folder);
  turn_on_with_key_of(name.empty() ? make_key(folder) : name);
}

void Keyring::turn_on_with_key_of(std::string_view encrypted) {
  if (const std::string name = key_name_in(encrypted); !name.empty() && !is_on()) {
    key(name);
    key_name_ = name;
  }
}

std::string Keyring::encrypt(std::string_view file_name, std::string_view text) {
  return key_name_ + ":" +
         to_base64(encrypt_bytes(sha256(keys_.at(key_name_).reveal()), file_name, text));
}

std::optional<std::string> Keyring::decrypt(std::string_view file_name,
                                            std::string_view encrypted) {
  const std::string name = key_name_in(encrypted);
  const auto bytes = from_base64(encrypted.substr(encrypted.find(':') + 1));
  return name.empty() || !bytes ? std::nullopt
                                : decrypt_bytes(sha256(key(name).reveal()), file_name, *bytes);
}

void Keyring::discard_key(const CacheFolder& folder) {
  const std::string name = key_name_of(folder);
  folder.remove(kKeyringFile);
  try {
    if (!name.empty()) {
      keyring_removal(name, runner());
    }
  } catch (const Error& error) {
    log::debug("cache: an unused key stays in the keyring: {}", error.what());
  }
}

}  // namespace k8s_auth
