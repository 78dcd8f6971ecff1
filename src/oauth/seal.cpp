#include "oauth/seal.h"

#include <fmt/core.h>

#include <new>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/util/encoding.h"

namespace k8s_auth::oauth {
namespace {

constexpr std::string_view kSlowMark = "scrypt:";

// It digests the HMAC and not the password, so a quick seal can be replaced without the password.
Secret seal_slowly(std::string_view hmac, std::string_view token) {
  const auto digest = slow_digest(token, hmac);
  if (!digest) {
    throw std::bad_alloc{};
  }
  return Secret{fmt::format("{}{} {}", kSlowMark, to_hex(*digest), token)};
}

std::string token_in(const std::string& kept) { return kept.substr(kept.find(' ') + 1); }

}  // namespace

Secret sealed(const Secret& token, const Secret& password) {
  return password.empty()
             ? token
             : seal_slowly(to_hex(hmac_sha256(token.reveal(), password.reveal())), token.reveal());
}

Secret unsealed(const Secret& kept, const Secret& password) {
  if (password.empty()) {
    return kept;
  }
  const Secret token{token_in(kept.reveal())};
  return sealed(token, password).reveal() == with_slow_seal(kept).reveal() ? token : Secret{};
}

Secret with_slow_seal(const Secret& kept) {
  const std::string& text = kept.reveal();
  return text.starts_with(kSlowMark) ? kept
                                     : seal_slowly(text.substr(0, text.find(' ')), token_in(text));
}

}  // namespace k8s_auth::oauth
