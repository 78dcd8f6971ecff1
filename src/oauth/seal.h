#pragma once

#include "k8s_auth/diag/secret.h"

// A sign-in that was made with a password serves only that password. So its refresh token is kept
// as "SEAL TOKEN", where the seal is a slow digest of both. With no password there is no seal.
namespace k8s_auth::oauth {

Secret sealed(const Secret& token, const Secret& password);

// The refresh token. Empty when it was sealed with another password.
Secret unsealed(const Secret& kept, const Secret& password);

// Release 0.1 kept a quick HMAC as the seal. This puts today's in its place, and leaves any other.
Secret with_slow_seal(const Secret& kept);

}  // namespace k8s_auth::oauth
