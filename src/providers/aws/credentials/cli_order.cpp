#include <fmt/core.h>

#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/sources.h"
#include "providers/aws/settings.h"

// The AWS CLI reads the same files as the SDK for Go, but ranks what it finds differently.
namespace k8s_auth::aws {
namespace {

bool assumes_role(const SectionRef& profile) {
  return profile.has("role_arn") && !profile.has("web_identity_token_file");
}

// The variables fill in the profile's keys one by one, and win.
std::optional<Login> cli_web_identity(Config& config, const SectionRef& profile,
                                      bool reads_variables, const Region& region, TimePoint now) {
  SettingsReader& settings = config.settings();
  const auto read = [&](const Setting& setting, std::string_view key) {
    return reads_variables ? config.get(setting, key) : config.read(profile, key, setting.check);
  };
  const Value path = read(kWebIdentityTokenFile, "web_identity_token_file");
  if (!path) {
    return std::nullopt;
  }
  const Value arn = reads_variables ? read_role_arn(settings, kWebIdentityRole) : Value{};
  const Role role{.arn = arn ? arn.text : role_of(config, profile).arn,
                  .session_name = read(kWebIdentitySession, "role_session_name").text};
  return web_identity(settings, path, role, find_sts(config, region), now);
}

std::optional<Login> cli_source(Config& config, const SectionRef& profile, bool reads_variables,
                                const Region& region, TimePoint now) {
  if (auto source = cli_web_identity(config, profile, reads_variables, region, now)) {
    return source;
  }
  if (profile.has("sso_account_id") || profile.has("sso_role_name")) {
    return sso(config, profile, now);
  }
  const Property* key = profile.find("aws_access_key_id");
  if (key == nullptr || key->file == ProfileFile::kConfig) {
    if (profile.has("login_session")) {
      return login_session(config, profile, region);
    }
    if (profile.has("credential_process")) {
      return credential_process(config, profile);
    }
  }
  return keys_from_profile(config, profile);
}

Plan cli_role_chain(Config& config, SectionRef profile, const Region& region, TimePoint now) {
  std::vector<Role> roles;
  Value link;
  // A source profile's keys end the chain, and its own role is not assumed.
  while (!link || (assumes_role(profile) && !profile.has("aws_access_key_id"))) {
    prepend_role(config, profile, roles);
    if (const Value name = config.read(profile, "credential_source")) {
      if (profile.has("source_profile")) {
        config.refuse(name, "conflicts with source_profile", "keep one of the two");
      }
      return {named_source(config, name, now), std::move(roles)};
    }
    link = config.require(profile, "source_profile");
    profile = follow_link(config, link, roles.size());
  }
  auto source = cli_source(config, profile, false, region, now);
  if (!source) {
    config.refuse(link, fmt::format("names {}, which has no credentials", profile.heading));
  }
  return {*std::move(source), std::move(roles)};
}

}  // namespace

Plan plan_as_aws_cli(Config& config, const Region& region, TimePoint now) {
  SettingsReader& settings = config.settings();
  const Value& name = config.profile_name();
  const SectionRef profile = config.chosen_profile();
  if (name && !profile.exists() && settings.has_process_environment()) {
    config.refuse(config.unknown_profile(name));
  }
  const bool reads_variables = !is_profile_flag(name);
  // The CLI does not know the older name AWS_ACCESS_KEY.
  if (reads_variables && settings.peek(kAccessKeyId).source == kAccessKeyId.name()) {
    settings.require(kSecretAccessKey);
    return {.login = keys_from_variables(settings).value_or(Login{})};
  }
  if (assumes_role(profile)) {
    return cli_role_chain(config, profile, region, now);
  }
  auto source = cli_source(config, profile, reads_variables, region, now);
  return {.login = source ? *std::move(source) : last_resort(config, profile, now)};
}

}  // namespace k8s_auth::aws
