#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/util/text.h"
#include "providers/oidc/session.h"

namespace k8s_auth::oidc {
namespace {

constexpr Seconds kEarlyStartTolerance{300};

[[noreturn]] void reject_id_token(std::string_view flaw, std::string help,
                                  const std::string& claimed = "") {
  Diagnostic fault{.code = Exit::kProviderDown,
                   .message = fmt::format("the provider's ID token {}", flaw),
                   .help = std::move(help)};
  if (!claimed.empty()) {
    fault.notes.push_back("it says " + quote_outside(claimed));
  }
  fail(std::move(fault));
}

}  // namespace

TimePoint verify_id_token(const Secret& token, const Json& key_set, const Expected& expected,
                          TimePoint now) {
  const std::string check_client = "check how the provider issues tokens for this client";
  if (const std::string_view flaw = signature_flaw(token.reveal(), key_set); !flaw.empty()) {
    reject_id_token(flaw, check_client);
  }
  const Claims claims = jwt_claims(token.reveal()).value_or(Claims{});
  if (claims.issuer != expected.issuer) {
    reject_id_token("is not from " + expected.issuer, check_client, claims.issuer);
  }
  if (std::ranges::find_first_of(claims.audiences, expected.audiences) == claims.audiences.end()) {
    reject_id_token("is not for the audience " + join(expected.audiences, " or "), check_client,
                    join(claims.audiences, ", "));
  }
  if (!expected.nonce.empty() && text_at(jwt_payload(token.reveal()), "nonce") != expected.nonce) {
    reject_id_token("belongs to another sign-in: its nonce differs", "run the command again");
  }
  if (!claims.expires_at) {
    reject_id_token("has no expiry", check_client);
  }
  const std::string check_clock = "check this machine's clock, which says " + format_time(now);
  if (*claims.expires_at <= now) {
    reject_id_token("expired at " + format_time(*claims.expires_at), check_clock);
  }
  if (claims.not_before && *claims.not_before > now + kEarlyStartTolerance) {
    reject_id_token("is not valid before " + format_time(*claims.not_before), check_clock);
  }
  return claims.end(now).value_or(now);
}

}  // namespace k8s_auth::oidc
