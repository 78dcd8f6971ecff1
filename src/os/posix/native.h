#pragma once

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/handle.h"
#include "k8s_auth/util/time.h"

// What the sources for Linux and macOS share, and no other layer sees.
namespace k8s_auth {

struct Handle::Native {
  Native(int descriptor) : number(descriptor) {}
  operator int() const { return number; }
  int number;
};
using Descriptor = Handle;

inline const std::string& native_path(const std::string& path) { return path; }
inline int native_socket(const Handle& socket) { return socket.get(); }
inline Handle adopt_socket(int socket) { return Handle{socket}; }

inline std::string system_reason(int error_number) { return Outcome{error_number}.reason(); }
inline void throw_if_shortage(int error_number) { Outcome{error_number}.throw_if_shortage(); }

// Replaces a file of an open folder by a rename. `durable` waits for the disk.
Outcome replace_file_in(int folder, const std::string& name, std::string_view bytes, unsigned mode,
                        bool durable);

// linux.cpp and macos.cpp define the rest, and whatever else differs between the two.

// False when `limit` passed with nothing to read on any of them.
bool wait_for_input(const std::vector<int>& descriptors, Milliseconds limit);

// Holds a place in the file system, which may be a link itself.
Descriptor open_place(const std::string& path, bool follows_link);

std::timespec modification_time(const struct stat& status);

// No helper program inherits it. On failure, `errno` says why.
bool open_pipe(std::array<int, 2>& ends);

// The programs that show a link in the user's browser, best first.
std::vector<std::string> link_openers();

// What every `posix_spawn` needs in order to pass on no other descriptor.
int isolating_spawn_flags();

// The part of `harden_process` that differs. It fills any of descriptors 0 to 2 that is closed: the
// next file opened would get stdout's number, and the token with it.
void harden_for_this_system();

}  // namespace k8s_auth
