#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "k8s_auth/os/clock.h"

namespace k8s_auth {

inline constexpr int kStdin = 0;
inline constexpr int kStdout = 1;
inline constexpr int kStderr = 2;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Whether everything was written; `errno` says why not.
bool write_all(int descriptor, std::string_view bytes);

// False when `limit` passed with nothing to read on any of them.
bool wait_for_input(const std::vector<int>& descriptors, Milliseconds limit);

// Appends what is waiting on a pipe or socket that does not block, and closes it at its end. It
// stops once `bytes` is past `kSizeLimit`.
void read_waiting(Descriptor& source, std::string& bytes);

bool is_terminal(int descriptor);
std::size_t terminal_width(int descriptor);  // 0 when it is no terminal

}  // namespace k8s_auth
