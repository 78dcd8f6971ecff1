#include "k8s_auth/crypto/digest.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/util/encoding.h"

// OpenSSL 3 deprecates these functions in favour of EVP, whose start-up alone costs more than a
// whole cache hit.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace k8s_auth {

std::string sha1(std::string_view bytes) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA_CTX context{};
  SHA1_Init(&context);
  SHA1_Update(&context, bytes.data(), bytes.size());
  SHA1_Final(room_in(digest), &context);
  return digest;
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX context{};
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(room_in(digest), &context);
  return digest;
}

#pragma GCC diagnostic pop

// RFC 2104. Every HMAC function of OpenSSL goes through EVP: a first `HMAC()` takes 0.76 ms, which
// is half of a cache hit.
std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string block = key.size() > SHA256_CBLOCK ? sha256(key) : std::string{key};
  block.resize(SHA256_CBLOCK);
  const auto padded_with = [&block](unsigned pad) {
    std::string padded = block;
    for (char& byte : padded) {
      byte = static_cast<char>(static_cast<unsigned char>(byte) ^ pad);
    }
    return padded;
  };
  return sha256(padded_with(0x5C) + sha256(padded_with(0x36).append(bytes)));
}

// Released: sign-ins hold its results, so the costs cannot change.
std::optional<std::string> slow_digest(std::string_view salt, std::string_view bytes) {
  constexpr std::uint64_t kRounds = 16384;
  constexpr std::uint64_t kBlockSize = 8;
  start_openssl();
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (EVP_PBE_scrypt(bytes.data(), bytes.size(), bytes_in(salt), salt.size(), kRounds, kBlockSize,
                     1, 0, room_in(digest), digest.size()) != 1) {
    ERR_clear_error();
    return std::nullopt;
  }
  return digest;
}

std::string random_uuid() {
  std::string bytes = random_bytes(16);
  bytes[6] = static_cast<char>((static_cast<unsigned char>(bytes[6]) & 0x0FU) | 0x40U);
  bytes[8] = static_cast<char>((static_cast<unsigned char>(bytes[8]) & 0x3FU) | 0x80U);
  const std::string hex = to_hex(bytes);
  return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                     hex.substr(16, 4), hex.substr(20));
}

}  // namespace k8s_auth
