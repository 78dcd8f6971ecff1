#include "k8s_auth/crypto/jwt.h"

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

std::optional<TimePoint> time_claim(const Json& payload, std::string_view name) {
  const auto seconds = integer_at(payload, name);
  return seconds ? std::optional{from_epoch(*seconds)} : std::nullopt;
}

Json jwt_part(std::string_view token, std::size_t index) {
  const auto parts = split(token, '.');
  const auto text = parts.size() == 3 ? from_base64url(parts[index]) : std::nullopt;
  return text ? parse_object_or_null(*text) : Json{};
}

}  // namespace

std::optional<TimePoint> Claims::end(TimePoint now) const {
  const auto start = issued_at ? issued_at : not_before;
  return expires_at && start ? std::min(*expires_at, now + (*expires_at - *start)) : expires_at;
}

Json jwt_header(std::string_view token) { return jwt_part(token, 0); }

Json jwt_payload(std::string_view token) { return jwt_part(token, 1); }

std::optional<Claims> jwt_claims(std::string_view token) {
  const Json payload = jwt_payload(token);
  if (payload.is_null()) {
    return std::nullopt;
  }
  Claims claims{.issuer = text_at(payload, "iss"),
                .subject = text_at(payload, "sub"),
                .not_before = time_claim(payload, "nbf"),
                .expires_at = time_claim(payload, "exp"),
                .issued_at = time_claim(payload, "iat")};
  if (member(payload, "aud").is_string()) {
    claims.audiences.push_back(text_at(payload, "aud"));
  }
  for (const Json& audience : array_at(payload, "aud")) {
    if (audience.is_string()) {
      claims.audiences.push_back(audience.get<std::string>());
    }
  }
  return claims;
}

std::string first_claim(std::string_view token, std::initializer_list<std::string_view> names) {
  const Json claims = jwt_payload(token);
  for (const std::string_view name : names) {
    if (std::string text = text_at(claims, name); !text.empty()) {
      return text;
    }
  }
  return "";
}

}  // namespace k8s_auth
