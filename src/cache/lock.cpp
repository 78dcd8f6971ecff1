#include "cache/lock.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/log/log.h"

// A lock file is removed only by whoever holds it. So a run that gets the lock on a file that still
// has a name is the only holder, and one whose file has lost its name knows that the holder is
// done. The file's date is the holder's last sign of life.
namespace k8s_auth {
namespace {

using State = LockFile::State;

constexpr Milliseconds kHeartbeat{200};
constexpr Milliseconds kLongestPause{20};
constexpr int kPollsPerLookAround = 5;

constexpr Milliseconds kBriefPatience{1000};
constexpr Milliseconds kShortestPatience{500};
constexpr Milliseconds kLongestSilence{3000};

// How much of its deadline a healthy exchange may take: 3 s of the usual 20 s.
constexpr int kHealthyPercent = 15;

constexpr std::int64_t kDateOfSuccess = 1;

Milliseconds time_since_touch(const LockFile::Attempt& attempt) {
  const auto& [seconds, nanoseconds] = attempt.touched_at;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::abs(std::chrono::floor<Milliseconds>(now) - Seconds{seconds} -
                          Milliseconds{nanoseconds / 1'000'000});
}

}  // namespace

KeyLock::KeyLock(const PrivateFolder& folder, const std::string& key, const Deadline& deadline,
                 Patience patience, std::function<bool()> has_result)
    : folder_(folder),
      deadline_(deadline),
      patience_(patience),
      has_result_(std::move(has_result)) {
  // A holder that is passed keeps its lock, so the waiting runs move on to the next one together.
  for (;; passed_.push_back(std::move(file_))) {
    name_ = fmt::format("{}.{}.lock", key, passed_.size());
    file_ = LockFile{folder, name_, PrivateFolder::Missing::kCreate};
    if (const auto outcome = wait_for_holder()) {
      outcome_ = *outcome;
      break;
    }
    log::debug("cache: no longer waiting only for the run that holds the lock");
  }
  passed_.clear();
}

std::optional<KeyLock::Outcome> KeyLock::wait_for_holder() {
  const Milliseconds affordable = std::max(deadline_.remaining() / 2, kShortestPatience);
  const Deadline limit{deadline_.clock(), patience_ == Patience::kBrief
                                              ? std::min(affordable, kBriefPatience)
                                              : affordable};
  // The sum of our pauses, and not the clock's time: on a busy machine, where the pauses run over,
  // the holder is slow too.
  Milliseconds silence{0};
  Milliseconds pause{2};
  LockFile::Attempt last{};
  for (int poll = 1;; ++poll) {
    const LockFile::Attempt attempt = file_.try_lock();
    if (const auto outcome = outcome_of(attempt)) {
      return outcome;
    }
    if (poll % kPollsPerLookAround == 0 && has_another_finished()) {
      return Outcome::kHolderDone;
    }
    if (deadline_.passed()) {
      deadline_.expire("waiting for another run's exchange for the same identity",
                       "try again once that run has ended, or raise --timeout");
    }
    if (std::exchange(last, attempt).touched_at != attempt.touched_at) {
      silence = Milliseconds{0};
    }
    const Milliseconds age = time_since_touch(attempt);
    const bool is_overdue = age > deadline_.length() || limit.passed();
    if (patience_ == Patience::kBrief && age <= deadline_.length() &&
        (age > kBriefPatience || is_overdue)) {
      return Outcome::kHolderSlow;
    }
    if (silence >= std::min(affordable, kLongestSilence) ||
        (is_overdue && patience_ != Patience::kWhileAlive)) {
      return std::nullopt;
    }
    deadline_.clock().sleep(pause);
    silence += pause;
    pause = std::min(pause * 2, kLongestPause);
  }
}

std::optional<KeyLock::Outcome> KeyLock::outcome_of(const LockFile::Attempt& attempt) {
  if (attempt.state == State::kBusy) {
    return std::nullopt;
  }
  if (attempt.state == State::kRemoved) {
    return attempt.touched_at.first == kDateOfSuccess ? Outcome::kHolderSucceeded
                                                      : Outcome::kHolderDone;
  }
  held_ = attempt.state == State::kOurs;
  file_.touch();  // a killed run may have left it long ago
  return Outcome::kOurTurn;
}

bool KeyLock::has_another_finished() const {
  const auto is_free = [](const LockFile& file) { return file.try_lock().state != State::kBusy; };
  return std::ranges::any_of(passed_, is_free) || (has_result_ && has_result_());
}

void KeyLock::start_heartbeat(bool to_the_end) {
  const Deadline healthy{deadline_.clock(),
                         deadline_.length() * kHealthyPercent / 100 - kLongestSilence};
  const auto is_due = [to_the_end, healthy] { return to_the_end || !healthy.passed(); };
  if (!held_ || !is_due()) {
    return;
  }
  try {
    heartbeat_ = std::thread{[this, is_due] {
      std::unique_lock lock{mutex_};
      while (!released_.wait_for(lock, kHeartbeat, [this] { return releasing_; }) && is_due()) {
        file_.touch();
      }
    }};
  } catch (const std::system_error&) {
    log::debug("cache: no thread for the lock's heartbeat");  // it costs others an exchange at most
  }
}

void KeyLock::stop_heartbeat() {
  if (heartbeat_.joinable()) {
    {
      const std::lock_guard lock{mutex_};
      releasing_ = true;
    }
    released_.notify_one();
    heartbeat_.join();
  }
}

void KeyLock::announce_success() {
  if (held_) {
    stop_heartbeat();
    folder_.set_modified_at(name_, from_epoch(kDateOfSuccess));
  }
}

KeyLock::~KeyLock() {
  if (held_) {
    folder_.remove(name_);
  }
  stop_heartbeat();
}

void remove_idle_lock(const PrivateFolder& folder, const std::string& name) {
  const LockFile file{folder, name, PrivateFolder::Missing::kSkip};
  if (file.try_lock().state == State::kOurs) {
    folder.remove(name);
  }
}

}  // namespace k8s_auth
