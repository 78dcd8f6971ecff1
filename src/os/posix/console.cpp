#include "k8s_auth/os/console.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {

// A stream's value is its descriptor.
Handle::Native native_stream(Stream stream) { return static_cast<int>(stream); }

bool is_terminal(Stream stream) { return isatty(stream) != 0; }

bool shows_colour(Stream stream) { return is_terminal(stream); }

std::size_t terminal_width(Stream stream) {
  winsize size{};
  return ioctl(stream, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

Outcome write_all(Stream stream, std::string_view bytes) {
  return outcome_of(write_bytes(native_stream(stream), bytes));
}

std::string read_typed_line(std::string_view question, Echo echo, const Deadline& deadline) {
  termios usual{};
  const bool hides = echo == Echo::kOff && tcgetattr(kStdin, &usual) == 0;
  if (hides) {
    // Ctrl-C ends the line and not the process, which would leave the terminal without its echo.
    termios quiet = usual;
    quiet.c_lflag = (quiet.c_lflag & ~static_cast<tcflag_t>(ECHO | ISIG)) | ECHONL;
    quiet.c_cc[VEOL] = usual.c_cc[VINTR];
    tcsetattr(kStdin, TCSANOW, &quiet);
  }
  write_all(kStderr, question);
  std::string line;
  // Byte by byte, since what follows the line belongs to the program that runs us.
  for (char byte = 0; byte != '\n' && line.size() < kSizeLimit; line += byte) {
    const bool is_ready = wait_for_input({kStdin}, deadline.remaining());
    if (is_ready && read(kStdin, &byte, 1) != 1) {
      break;
    }
    if (!is_ready || (hides && static_cast<cc_t>(byte) == usual.c_cc[VINTR])) {
      line.clear();
      break;
    }
  }
  if (hides) {
    tcsetattr(kStdin, TCSANOW, &usual);
  }
  return std::string{without_final_newline(line)};
}

}  // namespace k8s_auth
