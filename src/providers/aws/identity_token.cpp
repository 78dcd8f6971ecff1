#include "k8s_auth/providers/aws/identity_token.h"

#include <algorithm>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/util/url.h"
#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/sign_in.h"

namespace k8s_auth::aws {
namespace {

constexpr Seconds kUsefulLife{900};  // as long as an EKS token's

}  // namespace

Login identity_token(const identity::Query& query) {
  SettingsReader& settings = query.settings;
  if (query.cloud == "aws") {
    settings.reject(identity::kFrom, query.choice,
                    {.code = Exit::kInvalid,
                     .message = "AWS does not accept the identity tokens that it issues itself",
                     .help = "drop --identity-from: --role-arn assumes a role with the AWS "
                             "credentials that are there"});
    return {};
  }
  Config config{settings};
  const Region region = read_region(config, config.get(kRegion, "region").text);
  if (region.global) {
    settings.note_fault({.code = Exit::kMissing,
                         .message = "the source aws needs a region, and none is set",
                         .setting = "AWS_REGION",
                         .help = "set AWS_REGION: only STS's regional endpoints issue tokens"});
  }
  Login login = log_in_with_roles(config, region, std::nullopt, query.io);
  Endpoint sts = find_sts(config, region);
  sts.may_go_global = false;
  const Seconds life = query.sets_expiry ? std::max(kUsefulLife, least_life(settings)) : Seconds{0};
  Hop hop{.identity = {.endpoint = printable_url(sts.url), .audience = query.audience},
          .facts = {{"token from", "AWS STS"}},
          .key = {query.audience},
          .exchange = [sts, life, audience = query.audience](const Token& keys, Io& io) {
            return get_web_identity_token(sts, audience, life, keys, io);
          }};
  sts.extend(hop.key);
  login.hops.push_back(std::move(hop));
  login.source.name = "AWS STS";
  return login;
}

}  // namespace k8s_auth::aws
