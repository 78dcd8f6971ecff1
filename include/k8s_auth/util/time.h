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

}  // namespace k8s_auth
