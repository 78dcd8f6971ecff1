#include "fuzz.h"
#include "k8s_auth/providers/common/federation.h"
#include "k8s_auth/util/encoding.h"

void k8s_auth::try_input(std::string_view input) {
  insist(from_base64url(to_base64url(input)) == input && from_base64(to_base64(input)) == input);
  // Mutations rarely survive base64, so the input serves as a payload too.
  for (const std::string& text : {std::string{input}, "e30." + to_base64url(input) + ".c2ln"}) {
    const auto token = IdentityToken::from_file(text, "/fuzz");
    const Source source = source_of(token, from_epoch(1'800'000'000));
    insist(token.claims || !source.hints.empty());
  }
}
