#pragma once

#include <string>

#include "k8s_auth/providers/common/login.h"
#include "providers/gcp/credentials/credential_fields.h"

namespace k8s_auth::gcp {

// A login, and the Google cloud in which its token holds.
struct Caller {
  Login login;
  std::string universe = "googleapis.com";
};

// The credential in `bytes`, which `file` held. Faults are noted in `settings`.
Caller parse_credentials_file(const std::string& bytes, const Value& file, SettingsReader& settings,
                              TimePoint now);

// A credential of any type. Its faults are noted, and the login is then of no use.
Login read_credential(const CredentialFields& fields);

// The types that have a file of their own. A cache key need hold only what the file's own bytes do
// not decide.
Login service_account(const CredentialFields& fields);
Login external_account(const CredentialFields& fields);

}  // namespace k8s_auth::gcp
