#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/cache/folder.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/diag/secret.h"
#include "k8s_auth/os/secrets.h"

namespace k8s_auth {

// Encrypts a cache's files with a key that the desktop's keyring holds. Each key has a random name,
// which the folder and every encrypted file record. So a key is never replaced, and a keyring that
// withholds one is never taken for a keyring that has none yet.
//
// Whatever has to ask the keyring throws 23 if that fails.
class Keyring {
 public:
  using Environment = std::function<std::vector<std::string>()>;

  // The time that a person takes to unlock the keyring counts only against a binding deadline.
  Keyring(Environment environment, Deadline& deadline)
      : environment_(std::move(environment)), deadline_(&deadline) {}

  // From now on, this run is to write nothing in the clear. The folder's first use makes its key.
  void turn_on(const CacheFolder& folder);
  void turn_on_with_key_of(std::string_view encrypted);
  [[nodiscard]] bool is_on() const { return !key_name_.empty(); }

  // Only when it is on. The result is printable, and opens only under the same file name.
  std::string encrypt(std::string_view file_name, std::string_view text);

  // Nothing when it is damaged.
  std::optional<std::string> decrypt(std::string_view file_name, std::string_view encrypted);

  // For a folder that holds nothing encrypted any more. It never throws.
  void discard_key(const CacheFolder& folder);

 private:
  RunKeyring runner();
  ProgramResult run(Program program);
  const Secret& key(const std::string& name);
  std::string make_key(const CacheFolder& folder);

  Environment environment_;
  Deadline* deadline_;
  std::map<std::string, Secret> keys_;
  std::string key_name_;               // of the one that encrypts
  std::optional<Diagnostic> refusal_;  // a person is asked to unlock the keyring only once
};

}  // namespace k8s_auth
