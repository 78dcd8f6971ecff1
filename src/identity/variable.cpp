#include "k8s_auth/identity/settings.h"
#include "k8s_auth/identity/sources.h"

namespace k8s_auth::identity {

Login variable(const Query& query) {
  if (!check_variable_name(query.argument).empty()) {
    query.settings.reject(kFrom, query.choice,
                          {.code = Exit::kInvalid,
                           .message = "what follows env: is not a variable's name",
                           .help = "give the name alone, with no $, as in env:ID_TOKEN"});
    return {};
  }
  const Setting holder{.variables = {query.argument},
                       .kind = Kind::kSecret,
                       .remedy =
                           "have the job put its token there; in GitLab, list the name under "
                           "id_tokens"};
  const Value token = query.settings.require(holder);
  Login login{.source = source_of(IdentityToken{token.text, query.argument}, query.io.now())};
  login.source.is_from_settings = true;
  return login;
}

}  // namespace k8s_auth::identity
