#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/settings/reader.h"

// --errors-to-client. client-go discards all that a failing plugin prints. But when a plugin exits
// 0 and prints an object of an unknown `kind`, the login fails too, and the error quotes that kind.
namespace k8s_auth::cli {

// Whether the setting is on, and our stdout goes to a client that expects an ExecCredential.
bool wants_client_error(const Settings& settings);

// The code, the cause and the remedy. Anyone who can see an application may read it, so it holds no
// reply. It has no time either: Argo CD rewrites an application whenever its message changes.
// `who` names the identity that tried, if that is known.
std::string describe_for_client(const Error& error, std::string_view who);

// Whether it reached stdout.
bool print_client_error(std::string_view text, const Settings& settings);

}  // namespace k8s_auth::cli
