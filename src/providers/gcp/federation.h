#pragma once

#include <string>

#include "k8s_auth/providers/common/federation.h"
#include "providers/gcp/credentials/credential_fields.h"
#include "providers/gcp/services.h"

// Workload and workforce identity federation: another issuer's word, traded for a Google token.
namespace k8s_auth::gcp {

struct Federation {
  std::string token_url;
  std::string audience;
  std::string subject_token_type;
  OauthClient client;
  std::string user_project;  // a workforce pool's
  bool impersonation_follows = false;
  std::string impersonated_account;
};

// Trades a subject token at Google's token service.
Exchanger pool_exchanger(const Federation& federation);

// The token service's URL, where no file names it.
std::string default_sts_url(SettingsReader& settings);

// For --workload-identity-provider.
Exchanger pool_from_flags(SettingsReader& settings);

// The kinds of `credential_source` that have a file of their own.
Source aws_source(const CredentialFields& source, const Federation& federation);
Source executable_source(const CredentialFields& source, const Federation& federation);

}  // namespace k8s_auth::gcp
