#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/util/time.h"

namespace k8s_auth {

TimePoint system_now();

// Counts suspended time, and does not follow changes to the wall clock.
Seconds time_since_boot();

// The moment at which a login gives up.
class Deadline {
 public:
  // A `binding` deadline also cuts short the helper programs, which have limits of their own.
  explicit Deadline(Milliseconds length, bool binding = true);

  [[nodiscard]] Milliseconds length() const { return length_; }
  [[nodiscard]] bool binding() const { return binding_; }
  [[nodiscard]] Milliseconds remaining() const;  // never negative
  [[nodiscard]] bool passed() const { return remaining() == Milliseconds{0}; }

  // The earlier of this deadline and `limit` from now.
  [[nodiscard]] Deadline within(Milliseconds limit) const;

  // Another length, from the same start.
  [[nodiscard]] Deadline resized(Milliseconds length, bool binding) const;

  // The same length again, from now: a person's sign-in is not counted.
  [[nodiscard]] Deadline renewed() const { return Deadline{length_, binding_}; }

  // Exit 24. `activity` continues "timed out after 20s …".
  [[noreturn]] void expire(std::string_view activity, std::string help) const;

 private:
  Milliseconds length_;
  bool binding_;
  std::chrono::steady_clock::time_point end_;
};

}  // namespace k8s_auth
