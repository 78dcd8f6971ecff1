#pragma once

#include <vector>

#include "providers/aws/sts.h"

// The steps from the settings and profiles to a login, which each order of the sources takes.
namespace k8s_auth::aws {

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

}  // namespace k8s_auth::aws
