#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/util/time.h"

namespace k8s_auth {

// What a token says of itself. The signature is not checked: that is its receiver's job.
struct Claims {
  std::string issuer;
  std::string subject;
  std::vector<std::string> audiences;
  std::optional<TimePoint> not_before;
  std::optional<TimePoint> expires_at;
  std::optional<TimePoint> issued_at;

  // `expires_at`, but no further from `now` than the token's whole life, as our clock may be slow.
  [[nodiscard]] std::optional<TimePoint> end(TimePoint now) const;
};

// Null, or nothing, when `token` is not a JWT.
Json jwt_header(std::string_view token);
Json jwt_payload(std::string_view token);
std::optional<Claims> jwt_claims(std::string_view token);

// The first of these claims that holds text. Empty when none does.
std::string first_claim(std::string_view token, std::initializer_list<std::string_view> names);

}  // namespace k8s_auth
