#pragma once

#include <array>
#include <cerrno>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/handle.h"
#include "k8s_auth/util/time.h"

struct stat;

// What the sources for Linux and macOS share, and no other layer sees.
namespace k8s_auth {

struct Handle::Native {
  Native(int descriptor) : number(descriptor) {}
  operator int() const { return number; }
  int number;
};
using Descriptor = Handle;

// Of the call that has just returned.
inline Outcome outcome_of(bool succeeded) { return Outcome{succeeded ? 0 : errno}; }
inline std::string system_reason(int error_number) { return Outcome{error_number}.reason(); }
inline void throw_if_shortage(int error_number) { Outcome{error_number}.throw_if_shortage(); }

// Whether everything was written; `errno` says why not.
bool write_all(int descriptor, std::string_view bytes);

std::optional<std::string> read_regular_file(const Descriptor& file, std::size_t limit);
bool overwrite_json(const Descriptor& file, std::string text);

// Replaces a file of an open folder by a rename. `durable` waits for the disk.
Outcome replace_file(int folder, const std::string& name, std::string_view bytes, unsigned mode,
                     bool durable);

// linux.cpp and macos.cpp define the rest, and what other headers mark as the system's own.

// False when `limit` passed with nothing to read on any of them.
bool wait_for_input(const std::vector<int>& descriptors, Milliseconds limit);

// Holds a place in the file system, which may be a link itself.
Descriptor open_place(const std::string& path, bool follows_link);

std::timespec modification_time(const struct stat& status);

// No helper program inherits what these open. On failure, `errno` says why.
bool open_pipe(std::array<int, 2>& ends);
int open_socket(int family, int type, int protocol);

// What every `posix_spawn` needs in order to keep that promise.
int isolating_spawn_flags();

// The part of `harden_process` that differs. It fills any of descriptors 0 to 2 that is closed: the
// next file opened would get stdout's number, and the token with it.
void harden_for_this_system();

}  // namespace k8s_auth
