#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/descriptor.h"

// What libcurl does not do for us: addresses, names, and listening.
namespace k8s_auth {

// 4 or 16 bytes; empty when `text` is not an address.
std::string address_bytes(std::string_view text);

// The addresses of `host`: an empty list when DNS says that it has none, and nothing when DNS
// fails or gives no answer within `limit`.
std::optional<std::vector<std::string>> look_up(const std::string& host, Milliseconds limit);

// Sockets on 127.0.0.1 and, where the host has it, on ::1. Port 0 is replaced with a free one.
// Empty on failure, and `errno` says why. Neither they nor their connections block.
std::vector<Descriptor> listen_on_loopback(std::uint16_t& port);

// The rest is the system's own: see platform.h.

Descriptor accept_connection(const Descriptor& listener);  // invalid when none is waiting

// For a library that will own it. No helper program inherits it. On failure, -1 and `errno`.
int open_socket(int family, int type, int protocol);

}  // namespace k8s_auth
