#include "k8s_auth/identity/settings.h"
#include "k8s_auth/identity/sources.h"

namespace k8s_auth::identity {

Login file(const Query& query) {
  const Value path{.text = query.argument, .origin = query.choice.origin};
  const auto token = read_identity_token(query.settings, kFrom, path);
  if (Diagnostic* fault = query.settings.fault_of(kFrom);
      fault != nullptr && query.settings.files().lacks(path.text)) {
    fault->help =
        "check the path; under Argo CD, project the token into both the application controller "
        "and the server";
  }
  return {.source = source_of(token, query.io.now())};
}

}  // namespace k8s_auth::identity
