#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/handle.h"

namespace k8s_auth {

enum Stream { kStdin, kStdout, kStderr };

bool is_terminal(Stream stream);
bool shows_colour(Stream stream);
std::size_t terminal_width(Stream stream);  // 0 when it is no terminal

Outcome write_all(Stream stream, std::string_view bytes);

enum class Echo { kOn, kOff };

// Writes `question` to stderr, and reads one line from standard input. Empty when the input ends
// with none, the person interrupts, or the deadline comes first.
std::string read_typed_line(std::string_view question, Echo echo, const Deadline& deadline);

}  // namespace k8s_auth
