#pragma once

#include <optional>
#include <string_view>

#include "k8s_auth/settings/setting.h"
#include "k8s_auth/util/time.h"

// The ends of what a person has to renew. Tokens that rotate by themselves are not among them.
namespace k8s_auth::doctor {

// A client secret does not show its own end, so the cluster Secret may state it.
inline constexpr std::string_view kExpiryAnnotation = "argocd-k8s-auth/secret-expires";

// 2027-03-01, which means that day's start in UTC, or RFC 3339.
std::optional<TimePoint> parse_stated_expiry(std::string_view text);

// Go's durations, with days in front: 14d, 36h, 1d12h.
std::optional<Seconds> parse_notice(std::string_view text);
std::string_view check_notice(std::string_view value);

inline constexpr Setting kExpiresWithin{
    .flag = "expires-within",
    .help = "warn of a certificate, a CA or a stored token that ends sooner",
    .fallback = "14d",
    .check = check_notice};

}  // namespace k8s_auth::doctor
