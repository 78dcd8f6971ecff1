#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace k8s_auth {

using Milliseconds = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using TimePoint = std::chrono::sys_seconds;

TimePoint system_now();

// Counts suspended time, and does not follow changes to the wall clock.
Seconds time_since_boot();

// Clamped to the years 1970 to 9999, so that arithmetic on a server's number cannot overflow.
TimePoint from_epoch(std::int64_t seconds);
std::int64_t to_epoch(TimePoint time);

// 2026-01-02T03:04:05Z
std::string format_time(TimePoint time);

// RFC 3339. Fractions are dropped, a space may stand for the T, and no zone means UTC.
std::optional<TimePoint> parse_time(std::string_view text);
std::optional<TimePoint> parse_http_date(std::string_view text);

// Go's form: 90s, 1m30s, 1.5h, 300ms.
std::optional<Milliseconds> parse_duration(std::string_view text);
std::string format_duration(Milliseconds duration);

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
