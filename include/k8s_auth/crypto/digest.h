#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/os/system.h"

// Only `slow_digest` starts OpenSSL's provider machinery, so any cache hit may use the others. All
// return raw bytes.
namespace k8s_auth {

std::string sha1(std::string_view bytes);
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string random_uuid();

// For what holds a password: scrypt, which takes 16 MiB. Nothing when there is no room for that.
std::optional<std::string> slow_digest(std::string_view salt, std::string_view bytes);

}  // namespace k8s_auth
