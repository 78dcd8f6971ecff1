#include "k8s_auth/login/chain.h"

#include "k8s_auth/cache/store.h"
#include "k8s_auth/providers/common/federation.h"

namespace k8s_auth {
namespace {

CacheKey key_of_result(const Source& source, const Token& result, TimePoint now) {
  if (const auto* keys = std::get_if<sigv4::Keys>(&result.credential)) {
    return {keys->id, keys->secret.reveal(), keys->session_token.reveal()};
  }
  const std::string& text = result.bearer().reveal();
  return source.known_by == KnownBy::kClaimsOfResult ? IdentityToken{text, source.name}.key(now)
                                                     : CacheKey{text};
}

}  // namespace

Chain link_steps(const Login& login, Io& io) {
  const Source& source = login.source;
  CacheKey key{spell_key(source.key)};
  std::optional<Token> fetched;
  if (source.known_by != KnownBy::kKey) {
    if (login.hops.empty()) {
      return {.run = source.fetch};
    }
    fetched = source.fetch(io);
    key.push_back(spell_key(key_of_result(source, *fetched, io.now())));
  }
  for (const Hop& hop : login.hops) {
    key.push_back(spell_key(hop.key));
  }
  return {std::move(key), [&login, fetched = std::move(fetched)](Io& world) {
            Token token = fetched ? *fetched : login.source.fetch(world);
            for (const Hop& hop : login.hops) {
              token = hop.exchange(token, world);
            }
            return token;
          }};
}

}  // namespace k8s_auth
