#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/private_folder.h"

namespace k8s_auth {

// The right to make one key's exchange, across processes.
class KeyLock {
 public:
  // What a second exchange at the same time would cost decides how long a holder is waited for.
  enum class Patience {
    kWhileAlive,  // it would do harm, so only a stopped holder is passed
    kBounded,     // it would only be a waste, so one waiting run also passes a slow holder
    kBrief,       // this run can do without one, and leaves a slow holder to it
  };

  enum class Outcome {
    kOurTurn,  // also where files cannot be locked at all
    kHolderDone,
    kHolderSucceeded,  // it called `announce_success`
    kHolderSlow,       // only with `kBrief`
  };

  // Waits for one of the outcomes, and throws 24 at the deadline. `has_result` is asked now and
  // then whether a run that passed the holder has finished.
  KeyLock(const PrivateFolder& folder, const std::string& key, const Deadline& deadline,
          Patience patience = Patience::kWhileAlive, std::function<bool()> has_result = {});
  KeyLock(const KeyLock&) = delete;
  KeyLock& operator=(const KeyLock&) = delete;
  KeyLock(KeyLock&&) = delete;
  KeyLock& operator=(KeyLock&&) = delete;
  ~KeyLock();

  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] bool is_our_turn() const { return outcome_ == Outcome::kOurTurn; }

  // Shows the waiting runs that this one is worth waiting for: to the end, or else only for as long
  // as a healthy exchange may take.
  void start_heartbeat(bool to_the_end = true);

  // Tells the waiting runs that the exchange worked, in a way that needs no room on the disk.
  void announce_success();

 private:
  // Nothing when the holder is to be passed.
  std::optional<Outcome> wait_for_holder();
  std::optional<Outcome> outcome_of(const LockFile::Attempt& attempt);
  [[nodiscard]] bool has_another_finished() const;
  void stop_heartbeat();

  const PrivateFolder& folder_;
  Deadline deadline_;
  Patience patience_;
  std::function<bool()> has_result_;

  std::string name_;
  LockFile file_;
  std::vector<LockFile> passed_;
  bool held_ = false;
  Outcome outcome_ = Outcome::kOurTurn;

  std::mutex mutex_;
  std::condition_variable released_;
  bool releasing_ = false;
  std::thread heartbeat_;
};

// Removes a lock file unless some run holds it.
void remove_idle_lock(const PrivateFolder& folder, const std::string& name);

}  // namespace k8s_auth
