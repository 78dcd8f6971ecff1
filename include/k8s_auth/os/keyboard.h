#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/os/clock.h"

namespace k8s_auth {

enum class Echo { kOn, kOff };

// Writes `question` to stderr, and reads one line from standard input. Empty when the input ends
// with none, the person interrupts, or the deadline comes first.
std::string read_typed_line(std::string_view question, Echo echo, const Deadline& deadline);

}  // namespace k8s_auth
