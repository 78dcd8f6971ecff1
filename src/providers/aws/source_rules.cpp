#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/util/text.h"
#include "providers/aws/config.h"
#include "providers/aws/rules.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

// The keys that decide who logs in, and where.
constexpr auto kProfileKeys = std::to_array<std::string_view>(
    {"aws_access_key_id", "aws_secret_access_key", "aws_session_token", "role_arn",
     "source_profile", "credential_source", "credential_process", "web_identity_token_file",
     "external_id", "role_session_name", "region", "sso_session", "sso_start_url", "sso_region",
     "sso_account_id", "sso_role_name", "login_session", "mfa_serial"});

// A key may also have been copied from the variable of the same meaning.
std::optional<std::string_view> meant_key(const std::string& key) {
  if (std::ranges::count(kProfileKeys, key) > 0) {
    return std::nullopt;
  }
  for (const std::string& spelling : {key, "aws_" + key, replace_all(key, "aws_", "")}) {
    if (const auto meant = likely_meant(spelling, kProfileKeys)) {
      return meant;
    }
  }
  return std::nullopt;
}

// A profile may be there for its region alone.
bool profile_names_identity(const Evidence& evidence) {
  SettingsReader settings = evidence.settings;
  const Config config{settings};
  const SectionRef profile = config.chosen_profile();
  return std::ranges::any_of(
      kProfileKeys, [&](std::string_view key) { return key != "region" && profile.has(key); });
}

bool chain_may_be_at_fault(const Evidence& evidence) {
  return !evidence.settings.peek(identity::kFrom) && evidence.may_be_another_identity();
}

}  // namespace

Verdict beaten_source(const Evidence& evidence) {
  const Settings& settings = evidence.settings;
  const Value profile = settings.peek(kProfile);
  const bool is_flag = profile.is_flag();
  const bool role_came_first =
      settings.peek(kCredentialOrder).text == "aws-cli" && evidence.login.method != "web-identity";
  // In the order in which a login tries them.
  std::vector<Value> sources{
      is_flag ? profile : Value{},
      settings.peek(kSecretAccessKey) ? settings.peek(kAccessKeyId) : Value{},
      role_came_first ? Value{} : settings.peek(kWebIdentityTokenFile), is_flag ? Value{} : profile,
      settings.peek(kContainerUrl)};
  std::erase_if(sources, [](const Value& source) { return !source; });
  // A profile may well take its keys from the variables or the container.
  if (sources.size() < 2 || sources[0].source == profile.source ||
      !chain_may_be_at_fault(evidence)) {
    return {};
  }
  const Value& winner = sources[0];
  for (const Value& loser : std::span{sources}.subspan(1)) {
    if (evidence.was_meant(loser, winner) &&
        (loser.source != profile.source || profile_names_identity(evidence))) {
      return Advice{
          fmt::format("{} beats {}, so the latter does not decide who logs in", winner.origin,
                      loser.origin),
          loser.source == profile.source
              ? fmt::format("name the profile with --profile, which beats {}", winner.source)
              : fmt::format("unset {}, or set it to \"\" for this cluster", winner.source)};
    }
  }
  return {};
}

Verdict role_without_token(const Evidence& evidence) {
  const Settings& settings = evidence.settings;
  // Under --lint, the pod may have the token.
  if (!settings.has_process_environment() || settings.peek(kWebIdentityTokenFile) ||
      settings.peek(kRoleArn) || !evidence.was_meant(settings.peek(kWebIdentityRole)) ||
      !chain_may_be_at_fault(evidence)) {
    return {};
  }
  return Advice{"AWS_ROLE_ARN is passed over, as AWS_WEB_IDENTITY_TOKEN_FILE is not set",
                "to assume that role with other credentials, name it in --role-arn (roleARN in "
                "awsAuthConfig)"};
}

Verdict misspelt_profile_key(const Evidence& evidence) {
  const Exit code = evidence.fault.code;
  if (!evidence.may_be_another_identity() && code != Exit::kInvalid && code != Exit::kMissing) {
    return {};
  }
  SettingsReader settings = evidence.settings;
  const Config config{settings};
  std::set<std::string> seen;
  for (SectionRef profile = config.chosen_profile();
       profile.exists() && seen.insert(profile.name).second;
       profile = config.section("profile", config.raw(profile, "source_profile").text)) {
    for (const auto& [key, property] : *profile.properties) {
      const auto meant = is_made_of(key, "_- ") ? meant_key(key) : std::nullopt;
      if (meant && !profile.has(*meant)) {
        return Advice{
            fmt::format("nothing reads the key {} in {}", key, config.raw(profile, key).origin),
            fmt::format("in the AWS profile, write {} as {}", key, *meant)};
      }
    }
  }
  return {};
}

// EC2 names a session after the instance. kube2iam answers at the same address, and does not.
Verdict nodes_role(const Evidence& evidence) {
  const bool is_instances =
      contains(evidence.principal, "/i-") ||
      (evidence.has_code({"AccessDenied"}) && contains(evidence.fault.reply, "/i-"));
  if (!evidence.in_pod() || evidence.fact("chosen as") != "the last resort" || !is_instances) {
    return {};
  }
  return Advice{"this pod has no role of its own, so it fell back to its node's",
                "give the pod's service account a role by IRSA or EKS Pod Identity, and restart "
                "the pod; what the node's role is granted, every pod on the node can use"};
}

Verdict expired_pod_token(const Evidence& evidence) {
  if (evidence.login.method != "container" || evidence.has_code({"ExpiredToken"}) ||
      !contains(evidence.fault.reply, "is expired")) {
    return {};
  }
  return Advice{"the Pod Identity agent finds the pod's token expired",
                "let AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE name the projected file, which the "
                "kubelet renews, and not a copy of it; check the node's clock too"};
}

}  // namespace k8s_auth::aws
