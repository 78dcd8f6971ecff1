#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/cache/token.h"
#include "k8s_auth/crypto/sigv4.h"
#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/providers/common/io.h"
#include "k8s_auth/providers/common/login.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/settings/reader.h"

// Reading the keys that a service or a program hands out, and keeping those of a person.
namespace k8s_auth::aws {

// For keys that state no expiry. It outlasts any token that they sign.
inline constexpr Seconds kUnstatedLife{3600};

struct KeyIssuer {
  std::string_view name;
  Exit when_flawed = Exit::kProviderDown;
  std::string_view token_name = "SessionToken";
  bool always_temporary = true;  // a session token and an expiry are required
};

// `AccessKeyId`, `SecretAccessKey`, the session token, and `Expiration`. As in Go, the
// names may have any case.
Token read_keys(const Json& reply, const KeyIssuer& issuer, TimePoint now);

// The same, and keys that have expired are a flaw.
Token read_live_keys(const Json& reply, const KeyIssuer& issuer, TimePoint now);

// The same, but keys that have expired get a warning and a few more minutes. The SDK uses them,
// and AWS honours an instance's keys past their expiry while IAM is down.
Token read_keys_with_grace(const Json& reply, const KeyIssuer& issuer, Io& io);

// The error codes of STS, IAM Identity Center and AWS Sign-In.
Catalogue known_errors();

// Kept keys with less life left than this are renewed.
Seconds least_life(SettingsReader& settings);

// Replaces `earlier` in a file of the AWS CLI's. Its mode and a link to it stay.
void save_sign_in(const std::string& path, const Json& earlier, const Json& sign_in, Io& io);

}  // namespace k8s_auth::aws
