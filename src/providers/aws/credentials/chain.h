#pragma once

#include <optional>
#include <vector>

#include "k8s_auth/providers/common/io.h"
#include "k8s_auth/providers/common/login.h"
#include "providers/aws/config.h"
#include "providers/aws/sts.h"

namespace k8s_auth::aws {

// Picks one source from the configuration alone, in the order of --credential-order; if that one
// fails, no other is tried. Its keys then assume the profiles' roles, and at last `last_role`.
Login log_in_with_roles(Config& config, const Region& region, const std::optional<Role>& last_role,
                        const Io& io);

// The steps from the settings and profiles to a login, which each order of the sources takes.

struct Plan {
  Login login;
  std::vector<Role> roles;  // to assume in turn
};

// cli_order.cpp: what the AWS CLI would choose.
Plan plan_as_aws_cli(Config& config, const Region& region, TimePoint now);

bool is_profile_flag(const Value& name);

Role role_of(Config& config, const SectionRef& profile);
void prepend_role(Config& config, const SectionRef& profile, std::vector<Role>& roles);

// The profile that a `source_profile` names, `depth` roles into a chain.
SectionRef follow_link(Config& config, const Value& link, std::size_t depth);

Login web_identity(SettingsReader& settings, const Value& path, const Role& role,
                   const Endpoint& sts, TimePoint now);

// What a `credential_source` names.
Login named_source(Config& config, const Value& name, TimePoint now);

// The container's role, or else the instance's.
Login last_resort(Config& config, const SectionRef& profile, TimePoint now);

// Argo CD up to 3.3 used version 1 of the AWS SDK for Go, which reads the shared files differently.

// The older reading, with a warning, if the chosen profile stops Argo CD 3.4 for a reason that
// cannot be a typing mistake. An `mfa_serial` is no such reason for a person, who can type the
// code.
std::optional<Config> rescue_by_older_sdk(Config& config, const Io& io);

// A warning, if the two readings of the chosen profile lead to different identities.
std::optional<Diagnostic> compare_with_older_sdk(const Config& config);

}  // namespace k8s_auth::aws
