#pragma once

#include "k8s_auth/providers/common/reply.h"

// Vault's errors have no codes, so these are our own. Its phrases would not do: `explain` finds a
// code in any pasted text, and "not found" is in many.
namespace k8s_auth::vault {

// Its cause depends on what was asked, so the caller adds that.
inline constexpr std::string_view kPermissionDenied = "VaultDenied";

inline constexpr std::string_view kWrongSecretId = "VaultSecretId";

Service service();

Diagnostic failure_of(const Response& response);

// Vault answers 500 to many mistakes of its users, which no second try would mend.
bool is_worth_retrying(const Response& response);

// Whether even a request that creates something may be sent again.
bool has_done_nothing(const Response& response);

}  // namespace k8s_auth::vault
