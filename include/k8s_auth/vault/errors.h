#pragma once

#include "k8s_auth/provider/reply.h"

// Vault's errors have no codes, so a phrase of its message serves as one.
namespace k8s_auth::vault {

// Its cause depends on what was asked, so the caller adds that.
inline constexpr std::string_view kPermissionDenied = "permission denied";

inline constexpr std::string_view kWrongSecretId = "invalid role or secret ID";

Service service();

Diagnostic failure_of(const Response& response);

// Vault answers 500 to many mistakes of its users, which no second try would mend.
bool is_worth_retrying(const Response& response);

}  // namespace k8s_auth::vault
