#include "providers/azure/logins/federation.h"

namespace k8s_auth::azure {

Exchanger entra_exchanger(const Client& client) {
  Login login = client_login(client);
  return {.method = "workloadidentity",
          .audience = exchange_audience(client.authority),
          .hops = {{.identity = std::move(login.source.identity),
                    .key = std::move(login.source.key),
                    .exchange =
                        [client](const Token& given, Io& io) {
                          return redeem(client, client.token_url(io),
                                        assertion_grant(given.bearer()), io)
                              .token;
                        }}},
          .presentation = std::move(login.presentation)};
}

}  // namespace k8s_auth::azure
