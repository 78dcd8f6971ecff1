#pragma once

#include <functional>
#include <utility>

#include "k8s_auth/os/clock.h"

namespace k8s_auth {

// Stands still, except while somebody sleeps.
struct FakeClock : Clock {
  [[nodiscard]] TimePoint now() const override {
    return start + std::chrono::floor<Seconds>(elapsed);
  }
  [[nodiscard]] Seconds since_boot() const override {
    return uptime + std::chrono::floor<Seconds>(elapsed);
  }
  [[nodiscard]] Tick tick() const override { return Tick{elapsed}; }

  void sleep(Milliseconds length) override {
    elapsed += length;
    if (event_ && elapsed >= event_at_) {
      std::exchange(event_, nullptr)();
    }
  }

  // What another run does meanwhile.
  void after(Milliseconds delay, std::function<void()> event) {
    event_at_ = elapsed + delay;
    event_ = std::move(event);
  }

  TimePoint start = system_now();
  Seconds uptime{1000};  // at the start
  Milliseconds elapsed{0};

 private:
  Milliseconds event_at_{0};
  std::function<void()> event_;
};

}  // namespace k8s_auth
