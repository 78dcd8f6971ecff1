#include "k8s_auth/providers/common/catalogue.h"

#include "k8s_auth/util/text.h"

namespace k8s_auth {

const KnownError* find_known_error(Catalogue catalogue, std::string_view code,
                                   std::string_view message) {
  const std::string lower = to_lower(message);
  for (const KnownError& known : catalogue) {
    if (known.code == code && contains(lower, to_lower(known.clue))) {
      return &known;
    }
  }
  return nullptr;
}

}  // namespace k8s_auth
