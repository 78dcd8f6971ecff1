#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/private_folder.h"

namespace k8s_auth {

// The right to make one key's exchange, across processes.
class KeyLock {
 public:
  // Waits until the turn is ours or the holder has finished. Throws 24 at the deadline.
  KeyLock(const PrivateFolder& folder, const std::string& key, const Deadline& deadline);
  KeyLock(const KeyLock&) = delete;
  KeyLock& operator=(const KeyLock&) = delete;
  KeyLock(KeyLock&&) = delete;
  KeyLock& operator=(KeyLock&&) = delete;
  ~KeyLock();

  // False when another run has just finished: look at its result, and then queue again. Where
  // files cannot be locked at all, every run has its turn at once.
  [[nodiscard]] bool is_our_turn() const { return our_turn_; }

  // From now on, shows the waiting runs that this one is alive.
  void start_heartbeat();

 private:
  using State = LockFile::State;

  // `kBusy` when the holder shows no sign of life.
  State wait_for_holder(const Deadline& deadline, Milliseconds patience);

  const PrivateFolder& folder_;
  std::string name_;
  LockFile file_;
  bool held_ = false;
  bool our_turn_ = true;

  std::mutex mutex_;
  std::condition_variable released_;
  bool releasing_ = false;
  std::thread heartbeat_;
};

// Removes a lock file unless some run holds it.
void remove_idle_lock(const PrivateFolder& folder, const std::string& name);

}  // namespace k8s_auth
