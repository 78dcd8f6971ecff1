#include "k8s_auth/os/console.h"

#include <array>

#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

std::optional<DWORD> console_mode(Stream stream) {
  DWORD mode = 0;
  return GetConsoleMode(native_stream(stream), &mode) != 0 ? std::optional{mode} : std::nullopt;
}

}  // namespace

Handle::Native native_stream(Stream stream) {
  constexpr std::array kNumbers{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  return GetStdHandle(kNumbers.at(stream));
}

bool is_terminal(Stream stream) { return console_mode(stream).has_value(); }

// Until it is told otherwise, a console prints the codes for colours as text.
bool shows_colour(Stream stream) {
  const auto mode = console_mode(stream);
  return mode &&
         SetConsoleMode(native_stream(stream), *mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

std::size_t terminal_width(Stream stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  return GetConsoleScreenBufferInfo(native_stream(stream), &screen) != 0
             ? static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left + 1)
             : 0;
}

// A console gets UTF-16, so its code page, which the shell shares, does not matter.
Outcome write_all(Stream stream, std::string_view bytes) {
  if (!is_terminal(stream)) {
    return outcome_of(write_bytes(native_stream(stream), bytes));
  }
  const std::wstring text = widen(bytes);
  DWORD count = 0;
  for (std::wstring_view rest = text; !rest.empty(); rest.remove_prefix(count)) {
    if (WriteConsoleW(native_stream(stream), rest.data(), static_cast<DWORD>(rest.size()), &count,
                      nullptr) == 0) {
      return last_failure();
    }
  }
  return Outcome{};
}

std::string read_typed_line(std::string_view question, Echo echo, const Deadline& deadline) {
  // Ctrl-C ends the line first, or it would leave the console without its echo.
  const DeferredStop until_restored;
  const auto usual = console_mode(kStdin);
  const bool hides = echo == Echo::kOff && usual;
  if (hides) {
    SetConsoleMode(native_stream(kStdin), *usual & ~DWORD{ENABLE_ECHO_INPUT});
  }
  write_all(kStderr, question);
  std::string line;
  // A pipe byte by byte, since what follows the line belongs to the program that runs us.
  std::string piece(usual ? 32768 : 1, '\0');
  while (!line.ends_with('\n') && line.size() < kSizeLimit) {
    const auto count = read_some(native_stream(kStdin), piece, &deadline);
    if (!count) {
      line.clear();
    }
    if (count.value_or(0) == 0) {
      break;
    }
    line.append(piece, 0, *count);
  }
  if (hides) {
    SetConsoleMode(native_stream(kStdin), *usual);
    write_all(kStderr, "\n");
  }
  return std::string{without_final_newline(line)};
}

}  // namespace k8s_auth
