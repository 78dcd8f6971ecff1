#pragma once

#include <span>
#include <string_view>

#include "k8s_auth/diag/diagnostic.h"

namespace k8s_auth {

// A provider's error code, as failures and `explain` both tell it.
struct KnownError {
  std::string_view code;  // "AADSTS700213", "AccessDenied"
  Exit exit;
  std::string_view cause;
  std::string_view remedy;

  // Where one code has several causes: what the provider's message contains for this one. The
  // first match wins, so the row without a clue comes last.
  std::string_view clue;

  Topic topic = Topic::kOther;
};

using Catalogue = std::span<const KnownError>;

const KnownError* find_known_error(Catalogue catalogue, std::string_view code,
                                   std::string_view message);

}  // namespace k8s_auth
