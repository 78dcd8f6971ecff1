#include "providers/aws/credentials/plan.h"

#include <fmt/core.h>

#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"
#include "providers/aws/arn.h"
#include "providers/aws/credentials/older_sdk.h"
#include "providers/aws/credentials/sources.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

constexpr std::int64_t kShortestChosenDuration = 960;  // the SDK ignores anything below

// As with the AWS CLI, since a longer session spares the person a code.
constexpr std::int64_t kShortestMfaDuration = 900;
constexpr Seconds kUsualMfaDuration{3600};

}  // namespace

Login web_identity(SettingsReader& settings, const Value& path, const Role& role,
                   const Endpoint& sts, TimePoint now) {
  return federate(
      {.source = source_of(read_identity_token(settings, kWebIdentityTokenFile, path), now)},
      web_identity_exchanger(sts, role));
}

bool is_profile_flag(const Value& name) { return name && name.source == "--profile"; }

Role role_of(Config& config, const SectionRef& profile) {
  const std::string arn = config.raw(profile, "role_arn").text;
  Role role{.arn = is_possible_role_arn(arn)
                       ? arn
                       : config.require(profile, "role_arn", check_role_arn).text,
            .session_name = config.read(profile, "role_session_name", check_session_name).text,
            .external_id = Secret{config.raw(profile, "external_id").text}};
  const auto seconds = parse_integer(config.raw(profile, "duration_seconds").text).value_or(0);
  if (seconds >= kShortestChosenDuration) {
    role.duration = Seconds{seconds};
  }
  return role;
}

void prepend_role(Config& config, const SectionRef& profile, std::vector<Role>& roles) {
  Role role = role_of(config, profile);
  role.mfa_serial = config.read(profile, "mfa_serial").text;
  if (!role.mfa_serial.empty()) {
    const auto seconds = parse_integer(config.raw(profile, "duration_seconds").text).value_or(0);
    role.duration = seconds >= kShortestMfaDuration ? Seconds{seconds} : kUsualMfaDuration;
  }
  roles.insert(roles.begin(), std::move(role));
}

SectionRef follow_link(Config& config, const Value& link, std::size_t depth) {
  if (depth > kNestingLimit) {
    config.refuse(link, fmt::format("passes the limit of {} profiles in a chain", kNestingLimit));
  }
  SectionRef profile = config.section("profile", link.text);
  if (!profile.exists()) {
    config.refuse(config.unknown_profile(link));
  }
  return profile;
}

Login named_source(Config& config, const Value& name, TimePoint now) {
  if (name.text == "Ec2InstanceMetadata") {
    return instance_metadata(config, std::nullopt);
  }
  const bool is_environment = name.text == "Environment";
  if (!is_environment && name.text != "EcsContainer") {
    config.refuse(name, "must be Environment, Ec2InstanceMetadata or EcsContainer");
  }
  auto source =
      is_environment ? keys_from_variables(config.settings()) : container(config.settings(), now);
  if (!source) {
    config.refuse(
        {.code = Exit::kMissing,
         .message = fmt::format("credential_source is {}, but {} is not set", name.text,
                                (is_environment ? kAccessKeyId : kContainerUrl).name()),
         .origin = name.origin,
         .help = "under IRSA, use source_profile and a profile with web_identity_token_file"});
  }
  return *std::move(source);
}

Login last_resort(Config& config, const SectionRef& profile, TimePoint now) {
  if (auto source = container(config.settings(), now)) {
    return *std::move(source);
  }

  Diagnostic no_source{
      .code = Exit::kMissing,
      .message = "found no AWS credentials",
      .notes = {is_profile_flag(config.profile_name())
                    ? "--profile rules out the variables for keys and for IRSA"
                    : "AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY is not set, nor is "
                      "AWS_WEB_IDENTITY_TOKEN_FILE (IRSA)",
                fmt::format("{} has none: {}", profile.heading, config.describe_files()),
                "AWS_CONTAINER_CREDENTIALS_FULL_URI (EKS Pod Identity) is not set, nor is "
                "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"},
      .help =
          "under Argo CD, give argocd-server and the application controller a role by IRSA "
          "or EKS Pod Identity, and restart them"};
  if (const auto difference = compare_with_older_sdk(config)) {
    no_source.notes.push_back(difference->message);
  }
  return instance_metadata(config, no_source);
}

}  // namespace k8s_auth::aws
