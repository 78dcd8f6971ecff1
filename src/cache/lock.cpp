#include "k8s_auth/cache/lock.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/log.h"

// A lock file is removed only by whoever holds it. So a run that gets the lock on a file that still
// has a name is the only holder, and one whose file has lost its name knows that the holder is
// done.
namespace k8s_auth {
namespace {

constexpr Milliseconds kHeartbeat{200};
constexpr Milliseconds kShortestPatience{1000};
constexpr Milliseconds kLongestPatience{3000};

}  // namespace

KeyLock::KeyLock(const PrivateFolder& folder, const std::string& key, const Deadline& deadline)
    : folder_(folder) {
  const Milliseconds patience =
      std::clamp(deadline.remaining() / 2, kShortestPatience, kLongestPatience);
  // A stopped holder keeps its lock, so the waiting runs move on to the next one together.
  State outcome = State::kBusy;
  for (int generation = 0; outcome == State::kBusy; ++generation) {
    name_ = fmt::format("{}.{}.lock", key, generation);
    file_ = LockFile{folder, name_, PrivateFolder::Missing::kCreate};
    outcome = wait_for_holder(deadline, patience);
  }
  held_ = outcome == State::kOurs;
  our_turn_ = outcome != State::kRemoved;
}

KeyLock::State KeyLock::wait_for_holder(const Deadline& deadline, Milliseconds patience) {
  Deadline silence{patience};
  LockFile::Attempt last{};
  for (Milliseconds pause{2};; pause = std::min(pause * 2, Milliseconds{20})) {
    const LockFile::Attempt attempt = file_.try_lock();
    if (attempt.state != State::kBusy) {
      return attempt.state;
    }
    if (std::exchange(last, attempt).touched_at != attempt.touched_at) {
      silence = silence.renewed();
    }
    if (deadline.passed()) {
      deadline.expire("waiting for another run's exchange for the same identity");
    }
    if (silence.passed()) {
      log::debug("cache: the run that holds the lock shows no sign of life");
      return State::kBusy;
    }
    std::this_thread::sleep_for(pause);
  }
}

void KeyLock::start_heartbeat() {
  if (!held_) {
    return;
  }
  try {
    heartbeat_ = std::thread{[this] {
      std::unique_lock lock{mutex_};
      while (!released_.wait_for(lock, kHeartbeat, [this] { return releasing_; })) {
        file_.touch();
      }
    }};
  } catch (const std::system_error&) {
    log::debug("cache: no thread for the lock's heartbeat");  // it costs others an exchange at most
  }
}

KeyLock::~KeyLock() {
  if (held_) {
    folder_.remove(name_);
  }
  if (heartbeat_.joinable()) {
    {
      const std::lock_guard lock{mutex_};
      releasing_ = true;
    }
    released_.notify_one();
    heartbeat_.join();
  }
}

void remove_idle_lock(const PrivateFolder& folder, const std::string& name) {
  const LockFile file{folder, name, PrivateFolder::Missing::kSkip};
  if (file.try_lock().state == LockFile::State::kOurs) {
    folder.remove(name);
  }
}

}  // namespace k8s_auth
