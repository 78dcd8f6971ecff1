#pragma once

#include <cstddef>

// What this process may still use, and what happens when it runs out. A shortage is thrown as the
// standard library throws it and not as an `Error`, so that nothing on the way can take it for the
// fault of a file or a server. `current_error` puts it into words.
namespace k8s_auth {

// Throws when this `errno` means that we lack descriptors or memory.
void throw_if_shortage(int error_number);

// Throws unless this much more can be had now. For a library that does not say why it failed.
void require_room(std::size_t descriptors, std::size_t bytes);

// The rest is the system's own: see platform.h.

std::size_t spare_descriptors();

// In bytes, under the tightest of our own limits and our cgroups'.
std::size_t spare_memory();

inline constexpr std::size_t kThreadStack = std::size_t{1} << 20U;

// On Linux each thread reserves 8 MiB for its stack and 64 MiB for its heap. Afterwards a new one
// gets `kThreadStack`, and shares the heap if the address space is limited.
void make_threads_small();

}  // namespace k8s_auth
