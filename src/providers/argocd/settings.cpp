#include "providers/argocd/settings.h"

#include "k8s_auth/util/text.h"

namespace k8s_auth::argocd {

std::string_view check_secret_reference(std::string_view value) {
  const auto parts = split(value, '/');
  const bool fits = parts.size() == 2 && check_object_name(parts[0]).empty() &&
                    check_object_name(parts[1]).empty();
  return fits ? "" : "must be NAMESPACE/NAME, such as argocd/argocd-initial-admin-secret";
}

std::string_view check_username(std::string_view value) {
  constexpr std::size_t kLongest = 32;
  return value.size() <= kLongest ? "" : "must be a local account's name, of at most 32 bytes";
}

}  // namespace k8s_auth::argocd
