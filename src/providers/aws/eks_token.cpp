#include "providers/aws/eks_token.h"

#include <algorithm>

namespace k8s_auth::aws {
namespace {

constexpr Seconds kEksTokenLife{900};

// STS ignores X-Amz-Expires, and old verifiers refuse more than this.
constexpr Seconds kStatedValidity{60};

}  // namespace

Token sign_eks_token(const Token& keys, std::string_view cluster, const Region& region,
                     TimePoint now) {
  const sigv4::Message message{.url = {.scheme = "https",
                                       .host = token_host(region),
                                       .query = "Action=GetCallerIdentity&Version=2011-06-15"},
                               .headers = {{"x-k8s-aws-id", std::string{cluster}}}};
  const std::string url =
      sigv4::presigned_url(message, keys.aws_keys(), {region.name, "sts", now}, kStatedValidity);
  return {.credential = Secret{"k8s-aws-v1." + to_base64url(url)},
          .expires_at = std::min(now + kEksTokenLife, keys.expires_at),
          .identity = keys.identity};
}

}  // namespace k8s_auth::aws
