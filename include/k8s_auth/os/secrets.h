#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/os/process.h"

// The system's own ways to keep a secret.
namespace k8s_auth {

// The desktop's keyring. `name` and `secret` are letters and digits, and a secret that is found is
// the result's output. Where a program keeps the keyring, `run` runs it; no argument is a secret.
using RunKeyring = std::function<ProgramResult(Program)>;
ProgramResult keyring_store(const std::string& name, const std::string& secret,
                            const RunKeyring& run);
ProgramResult keyring_lookup(const std::string& name, const RunKeyring& run);
ProgramResult keyring_removal(const std::string& name, const RunKeyring& run);

// DPAPI, which only Windows has, encrypts with a key of the user's account and asks nobody. Nothing
// comes back on another system. Encrypting throws 23 if it fails; decrypting gives nothing.
std::optional<std::string> encrypt_for_account(std::string_view bytes);
std::optional<std::string> decrypt_for_account(std::string_view bytes);

}  // namespace k8s_auth
