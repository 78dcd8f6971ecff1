#include "k8s_auth/os/clock.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "k8s_auth/diag/diagnostic.h"

namespace k8s_auth {

TimePoint system_now() { return std::chrono::floor<Seconds>(std::chrono::system_clock::now()); }

void Clock::sleep(Milliseconds length) { std::this_thread::sleep_for(length); }

Clock& real_clock() {
  static Clock clock;
  return clock;
}

Deadline::Deadline(Clock& clock, Milliseconds length, bool binding)
    : clock_(&clock), length_(length), binding_(binding), end_(clock.tick() + length) {}

Milliseconds Deadline::remaining() const {
  return std::max(Milliseconds{0}, std::chrono::ceil<Milliseconds>(end_ - clock_->tick()));
}

Deadline Deadline::within(Milliseconds limit) const {
  Deadline earlier = limit < remaining() ? Deadline{*clock_, limit} : *this;
  earlier.binding_ = true;
  return earlier;
}

Deadline Deadline::resized(Milliseconds length, bool binding) const {
  Deadline changed{*clock_, length, binding};
  changed.end_ = end_ - length_ + length;
  return changed;
}

void Deadline::expire(std::string_view activity, std::string help) const {
  fail({.code = Exit::kNetwork,
        .message = fmt::format("timed out after {} {}", format_duration(length_), activity),
        .help = std::move(help),
        .own_deadline = true});
}

}  // namespace k8s_auth
