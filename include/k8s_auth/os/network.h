#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/handle.h"
#include "k8s_auth/util/time.h"

// What libcurl does not do for us: addresses, names, and listening.
namespace k8s_auth {

// 4 or 16 bytes; empty when `text` is not an address.
std::string address_bytes(std::string_view text);

// The addresses of `host`: an empty list when DNS says that it has none, and nothing when DNS
// fails or gives no answer within `limit`.
std::optional<std::vector<std::string>> look_up(const std::string& host, Milliseconds limit);

// Makes libcurl's `transfer` open sockets that no helper program inherits. `opened` receives any
// failure to open one, which libcurl would forget.
void open_sockets_for(void* transfer, Outcome& opened);

// Adds sockets on 127.0.0.1 and, where the host has it, on ::1. Port 0 is replaced with a free one.
// Neither they nor their connections block.
Outcome listen_on_loopback(std::uint16_t& port, std::vector<Handle>& listeners);

// Until one of them has input or a connection, or `limit` passes.
void wait_for_sockets(const std::vector<const Handle*>& sockets, Milliseconds limit);

Handle accept_connection(const Handle& listener);  // invalid when none is waiting

// Appends what is waiting, up to just past `kSizeLimit`, and closes `source` at its end.
void read_waiting(Handle& source, std::string& bytes);
void send_all(const Handle& socket, std::string_view bytes);

}  // namespace k8s_auth
