#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/gcp/credentials_file.h"

namespace k8s_auth::gcp {

struct Impersonation {
  std::string url;  // …/serviceAccounts/ACCOUNT:generateAccessToken
  std::vector<std::string> delegates;
  Seconds lifetime{3600};
};

// The account in such a URL. Empty when it has another shape.
std::string impersonated_account(std::string_view url);

// A login that trades the token of `caller` for the service account's.
Login impersonate(Login caller, const Impersonation& target);

// The same, if --impersonate-service-account asks for it.
Login impersonate_if_asked(Caller caller, Settings& settings);

}  // namespace k8s_auth::gcp
