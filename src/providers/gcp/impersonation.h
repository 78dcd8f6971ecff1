#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "providers/gcp/credentials/credentials_file.h"

namespace k8s_auth::gcp {

struct Impersonation {
  std::string url;  // …/serviceAccounts/ACCOUNT:generateAccessToken
  std::vector<std::string> delegates;
  Seconds lifetime{3600};
};

// The account in such a URL. Empty when it has another shape.
std::string impersonated_account(std::string_view url);

// Trades the token of `caller`, who is named for messages, for the service account's.
Hop impersonation(const Impersonation& target, const std::string& caller);

// The same, if --impersonate-service-account asks for it. The token stays in its `universe`.
std::optional<Hop> read_impersonation(SettingsReader& settings, const std::string& universe,
                                      const std::string& caller);

}  // namespace k8s_auth::gcp
