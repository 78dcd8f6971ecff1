#pragma once

#include <cstddef>
#include <string>

namespace k8s_auth {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
inline constexpr std::size_t kManifestLimit = 64 * kMebibyte;  // Secrets and kubeconfigs
inline constexpr std::size_t kSizeLimit = kMebibyte;  // any other file, reply or helper output
inline constexpr std::size_t kNestingLimit = 64;

// Values in one JSON or YAML input, aliases expanded. It keeps a parsed tree within 256 MiB.
inline constexpr std::size_t kValueLimit = 1'000'000;

inline std::string describe_size(std::size_t limit) {
  return std::to_string(limit / kMebibyte) + " MiB";
}

}  // namespace k8s_auth
