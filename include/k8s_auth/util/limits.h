#pragma once

#include <cstddef>
#include <string>

namespace k8s_auth {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
inline constexpr std::size_t kManifestLimit = 64 * kMebibyte;  // Secrets and kubeconfigs
inline constexpr std::size_t kSizeLimit = kMebibyte;  // any other file, reply or helper output
inline constexpr std::size_t kNestingLimit = 64;

// These hold for a whole JSON or YAML file, however many documents it has.
inline constexpr std::size_t kValueLimit = 1'000'000;  // keeps a parsed tree within 256 MiB
inline constexpr std::size_t kDocumentLimit = 50'000;
inline constexpr std::size_t kDirectiveLimit = 100;  // libyaml compares each %TAG with all others

// How much of those limits a file has used.
struct InputTally {
  std::size_t values = 0;
  std::size_t copied_bytes = 0;  // by anchors, aliases, merges and tags
  std::size_t documents = 0;
  std::size_t directives = 0;

  [[nodiscard]] bool is_past_limit() const {
    return values > kValueLimit || copied_bytes > kManifestLimit || documents > kDocumentLimit ||
           directives > kDirectiveLimit;
  }
};

inline std::string describe_size(std::size_t limit) {
  return std::to_string(limit / kMebibyte) + " MiB";
}

}  // namespace k8s_auth
