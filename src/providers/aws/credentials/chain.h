#pragma once

#include <optional>

#include "k8s_auth/providers/common/login.h"
#include "providers/aws/config.h"
#include "providers/aws/sts.h"

namespace k8s_auth::aws {

// Picks one source from the configuration alone, in the order of --credential-order; if that one
// fails, no other is tried. Its keys then assume the profiles' roles, and at last `last_role`.
Login log_in_with_roles(Config& config, const Region& region, const std::optional<Role>& last_role,
                        const Io& io);

// Argo CD up to 3.3 used version 1 of the AWS SDK for Go, which reads the shared files differently.

// The older reading, with a warning, if the chosen profile stops Argo CD 3.4 for a reason that
// cannot be a typing mistake. An `mfa_serial` is no such reason for a person, who can type the
// code.
std::optional<Config> rescue_by_older_sdk(Config& config, const Io& io);

// A warning, if the two readings of the chosen profile lead to different identities.
std::optional<Diagnostic> compare_with_older_sdk(const Config& config);

// The sources of credentials, each in the file of its name, are logins that yield keys.

// static_keys.cpp. Nothing unless both halves of a key are there.
std::optional<Login> keys_from_variables(SettingsReader& settings);
std::optional<Login> keys_from_profile(Config& config, const SectionRef& profile);

bool has_sso(const SectionRef& profile);
Login sso(Config& config, const SectionRef& profile, TimePoint now);

// The sign-in that `aws login` left.
Login login_session(Config& config, const SectionRef& profile, const Region& region);

Login credential_process(Config& config, const SectionRef& profile);

// Nothing when no variable names an endpoint.
std::optional<Login> container(SettingsReader& settings, TimePoint now);

// As the chain's last resort it gets `no_source`, the fault to throw if no instance role answers.
Login instance_metadata(Config& config, const std::optional<Diagnostic>& no_source);

}  // namespace k8s_auth::aws
