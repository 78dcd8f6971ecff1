#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/util/time.h"

namespace k8s_auth {

TimePoint system_now();

// Counts suspended time, and does not follow changes to the wall clock.
Seconds time_since_boot();

// The machine's time. A test overrides it with one that moves only when somebody sleeps.
class Clock {
 public:
  using Tick = std::chrono::steady_clock::time_point;

  virtual ~Clock() = default;

  [[nodiscard]] virtual TimePoint now() const { return system_now(); }
  [[nodiscard]] virtual Seconds since_boot() const { return time_since_boot(); }
  [[nodiscard]] virtual Tick tick() const { return std::chrono::steady_clock::now(); }
  virtual void sleep(Milliseconds length);
};

Clock& real_clock();

// The moment at which a login gives up, by a clock that outlives it.
class Deadline {
 public:
  // A `binding` deadline also cuts short the helper programs, which have limits of their own.
  Deadline(Clock& clock, Milliseconds length, bool binding = true);

  [[nodiscard]] Clock& clock() const { return *clock_; }
  [[nodiscard]] Milliseconds length() const { return length_; }
  [[nodiscard]] bool binding() const { return binding_; }
  [[nodiscard]] Milliseconds remaining() const;  // never negative
  [[nodiscard]] bool passed() const { return remaining() == Milliseconds{0}; }

  // The earlier of this deadline and `limit` from now.
  [[nodiscard]] Deadline within(Milliseconds limit) const;

  // Another length, from the same start.
  [[nodiscard]] Deadline resized(Milliseconds length, bool binding) const;

  // The same length again, from now: a person's sign-in is not counted.
  [[nodiscard]] Deadline renewed() const { return {*clock_, length_, binding_}; }

  // Exit 24. `activity` continues "timed out after 20s …".
  [[noreturn]] void expire(std::string_view activity, std::string help) const;

 private:
  Clock* clock_;
  Milliseconds length_;
  bool binding_;
  Clock::Tick end_;
};

}  // namespace k8s_auth
