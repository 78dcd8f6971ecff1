#pragma once

#include <optional>

#include "k8s_auth/providers/common/login.h"
#include "providers/aws/config.h"
#include "providers/aws/sts.h"

// The sources of credentials, each in the file of its name. Each is a login that yields keys.
namespace k8s_auth::aws {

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
