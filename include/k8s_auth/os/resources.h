#pragma once

#include <cstddef>

// What happens when this process runs out of something. A shortage is thrown as the standard
// library throws it and not as an `Error`, so that nothing on the way can take it for the fault of
// a file or a server. `current_shortage` puts it into words.
namespace k8s_auth {

// Throws unless this much more can be had now. For a library that does not say why it failed.
void require_room(std::size_t descriptors, std::size_t bytes);

// On Linux each thread reserves 8 MiB for its stack and 64 MiB for its heap. Afterwards a new one
// gets 1 MiB, and shares the heap if the address space is limited.
void make_threads_small();

}  // namespace k8s_auth
