#include "fuzz.h"
#include "k8s_auth/util/encoding.h"
#include "providers/oidc/inputs.h"
#include "providers/oidc/session.h"

// The input is a list of pairs, and also a provider's keys beside the parts of a token.
void k8s_auth::try_input(std::string_view input) {
  for (const auto& pair : oidc::parse_pairs(input).value_or(Fields{})) {
    insist(!pair.first.empty());
  }
  const Json given = parse_object_or_null(input);
  const std::string token =
      to_base64url(to_json_text(member(given, "header"))) + ".e30." + text_at(given, "signature");
  insist(!signature_flaw(input, given).empty());
  allow_diagnosis([&] {
    oidc::verify_id_token(Secret::with_public_words(token), given, {"issuer", {"client"}}, {});
    insist(false);  // it has no claims, whoever signed it
  });
}
