#pragma once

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
  void sleep(Milliseconds length) override { elapsed += length; }

  TimePoint start = system_now();
  Seconds uptime{1000};  // at the start
  Milliseconds elapsed{0};
};

}  // namespace k8s_auth
