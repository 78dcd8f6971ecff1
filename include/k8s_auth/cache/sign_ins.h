#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s_auth/cache/folder.h"
#include "k8s_auth/diag/secret.h"

namespace k8s_auth {

// A person's lasting sign-in.
struct SignIn {
  std::string realm;    // what it is good for, such as authority, tenant and client; printable
  std::string account;  // printable
  Secret refresh_token;
  TimePoint signed_in_at;  // when the person signed in; a refresh keeps it
  std::string provider;    // whose login saved it; empty in the files of early releases
};

// Sign-ins, side by side. They are never evicted, never kept in the temp folder, and their files
// open in every later release. With no folder, nothing is found and nothing is kept.
class SignIns {
 public:
  SignIns() = default;
  explicit SignIns(const CacheFolder* folder, std::string_view provider = "")
      : folder_(folder), provider_(provider) {}

  // The latest first.
  [[nodiscard]] std::vector<SignIn> list() const;
  [[nodiscard]] std::vector<SignIn> in_realm(std::string_view realm) const;

  // Replaces the one of the same realm and account. False when it could not be kept.
  [[nodiscard]] bool save(const SignIn& sign_in) const;
  void forget(const SignIn& sign_in) const;

  // The sign-in's own file, so that locking it needs no room on the disk.
  [[nodiscard]] LockFile file_of(const SignIn& sign_in) const;

  // Runs `prompt` once no other run, unless it is stopped, prompts for this realm. False when the
  // deadline comes first.
  [[nodiscard]] bool prompt_in_turn(std::string_view realm, const Deadline& deadline,
                                    const std::function<void()>& prompt) const;

 private:
  const CacheFolder* folder_ = nullptr;
  std::string provider_;
};

}  // namespace k8s_auth
