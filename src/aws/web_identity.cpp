#include "k8s_auth/aws/settings.h"
#include "k8s_auth/aws/sources.h"
#include "k8s_auth/provider/federated_token.h"

namespace k8s_auth::aws {

Login web_identity(Settings& settings, const Value& token_file, const Role& role,
                   const Endpoint& sts, TimePoint now) {
  CacheKey key;
  sts.extend(key);
  role.extend(key);
  Login login{
      .method = "web-identity", .identity = role.arn, .endpoint = sts.url, .cache_key = key};
  doubt_partition(sts, role, login);

  if (const auto token = read_federated_token(settings, kWebIdentityTokenFile, token_file)) {
    describe_federated_token(*token, now, login);
    login.exchange = [sts, role, token = *token](Io& io) {
      try {
        return assume_role_with_web_identity(sts, role, token.value, io);
      } catch (Error& error) {
        if (error.code() == Exit::kRefused || error.code() == Exit::kUnknownIdentity) {
          error.first().notes.push_back(presented_claims(token));
        }
        throw;
      }
    };
  }
  return login;
}

}  // namespace k8s_auth::aws
