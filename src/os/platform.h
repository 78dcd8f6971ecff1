#pragma once

#include <array>
#include <ctime>
#include <string>

#include "k8s_auth/os/descriptor.h"

struct stat;

// What `os` itself needs, and each system does in its own way. linux.cpp and macos.cpp define
// these, `time_since_boot`, `wait_for_input`, and what other headers mark as the system's own.
namespace k8s_auth {

// Holds a place in the file system, which may be a link itself.
Descriptor open_place(const std::string& path, bool follows_link);

std::timespec modification_time(const struct stat& status);

// No helper program inherits either end. On failure, `errno` says why.
bool open_pipe(std::array<int, 2>& ends);

// What every `posix_spawn` needs in order to keep that promise.
int isolating_spawn_flags();

// The part of `harden_process` that differs. It fills any of descriptors 0 to 2 that is closed: the
// next file opened would get stdout's number, and the token with it.
void harden_for_this_system();

}  // namespace k8s_auth
