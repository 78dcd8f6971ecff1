#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/base/system.h"

// None of these starts OpenSSL's provider machinery, so a cache hit may use them. All return raw
// bytes.
namespace k8s_auth {

std::string sha1(std::string_view bytes);
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string random_uuid();

}  // namespace k8s_auth
