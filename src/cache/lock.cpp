#include "k8s_auth/cache/lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "k8s_auth/base/log.h"

// A lock file is removed only by whoever holds it. So a run that gets the lock on a file that still
// has a name is the only holder, and one whose file has lost its name knows that the holder is
// done.
namespace k8s_auth {
namespace {

constexpr Milliseconds kHeartbeat{200};
constexpr Milliseconds kShortestPatience{1000};
constexpr Milliseconds kLongestPatience{3000};
constexpr int kLockFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

}  // namespace

KeyLock::KeyLock(const Descriptor& folder, const std::string& key, const Deadline& deadline)
    : folder_(folder) {
  const Milliseconds patience =
      std::clamp(deadline.remaining() / 2, kShortestPatience, kLongestPatience);
  // A stopped holder keeps its lock, so the waiting runs move on to the next one together.
  Wait outcome = Wait::kStalled;
  for (int generation = 0; outcome == Wait::kStalled; ++generation) {
    name_ = fmt::format("{}.{}.lock", key, generation);
    file_ = Descriptor{openat(folder.get(), name_.c_str(), kLockFlags | O_CREAT, 0600)};
    outcome = file_ ? wait_for_holder(deadline, patience) : Wait::kUnsupported;
  }
  held_ = outcome == Wait::kHeld;
  our_turn_ = outcome != Wait::kFinished;
}

KeyLock::Wait KeyLock::wait_for_holder(const Deadline& deadline, Milliseconds patience) {
  Deadline silence{patience};
  timespec last_beat{};
  for (Milliseconds pause{2};; pause = std::min(pause * 2, Milliseconds{20})) {
    const bool locked = flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
    struct stat status {};
    if ((!locked && errno != EWOULDBLOCK) || fstat(file_.get(), &status) != 0) {
      return Wait::kUnsupported;
    }
    if (status.st_nlink == 0) {
      return Wait::kFinished;
    }
    if (locked) {
      return Wait::kHeld;
    }
    if (status.st_mtim.tv_sec != last_beat.tv_sec || status.st_mtim.tv_nsec != last_beat.tv_nsec) {
      last_beat = status.st_mtim;
      silence = silence.renewed();
    }
    if (deadline.passed()) {
      deadline.expire("waiting for another run's exchange for the same identity");
    }
    if (silence.passed()) {
      log::debug("cache: the run that holds the lock shows no sign of life");
      return Wait::kStalled;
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
        futimens(file_.get(), nullptr);
      }
    }};
  } catch (const std::system_error&) {
    log::debug("cache: no thread for the lock's heartbeat");  // it costs others an exchange at most
  }
}

KeyLock::~KeyLock() {
  if (held_) {
    unlinkat(folder_.get(), name_.c_str(), 0);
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

void remove_idle_lock(const Descriptor& folder, const std::string& name) {
  const Descriptor file{openat(folder.get(), name.c_str(), kLockFlags)};
  struct stat status {};
  if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && fstat(file.get(), &status) == 0 &&
      status.st_nlink > 0) {
    unlinkat(folder.get(), name.c_str(), 0);
  }
}

}  // namespace k8s_auth
