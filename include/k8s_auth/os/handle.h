#pragma once

#include <cstdint>
#include <string>
#include <system_error>
#include <utility>

namespace k8s_auth {

// How a call to the system went. True when it succeeded.
class Outcome {
 public:
  Outcome() = default;

  // `code` is the system's own number for a failure, which libcurl passes on too.
  explicit Outcome(long code) : code_(static_cast<int>(code)) {}

  explicit operator bool() const { return code_ == 0; }
  [[nodiscard]] std::string reason() const;  // in lower case
  [[nodiscard]] bool is(std::errc kind) const;

  // Throws, as resources.h describes, if this process lacked handles or memory.
  void throw_if_shortage() const;

 private:
  int code_ = 0;
};

// Owns an open file, folder, pipe or socket.
class Handle {
 public:
  struct Native;  // defined in src/os alone, so nothing else can look inside

  Handle() = default;
  explicit Handle(Native native);
  Handle(Handle&& other) noexcept : value_(std::exchange(other.value_, kNone)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Handle();

  [[nodiscard]] Native get() const;
  explicit operator bool() const { return value_ != kNone; }

 private:
  static constexpr std::intptr_t kNone = -1;
  std::intptr_t value_ = kNone;
};

}  // namespace k8s_auth
