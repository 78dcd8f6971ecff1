#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/providers/aws/provider.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/trust/receivers.h"
#include "k8s_auth/util/text.h"
#include "providers/aws/config.h"
#include "providers/aws/endpoints.h"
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
bool names_identity(const SectionRef& profile) {
  return std::ranges::any_of(
      kProfileKeys, [&](std::string_view key) { return key != "region" && profile.has(key); });
}

bool profile_names_identity(const Evidence& evidence) {
  SettingsReader settings = evidence.settings;
  return names_identity(Config{settings}.chosen_profile());
}

bool chain_may_be_at_fault(const Evidence& evidence) {
  return !evidence.settings.peek(identity::kFrom) && evidence.may_be_another_identity();
}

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

Verdict profile_left_open(const Evidence& evidence) {
  SettingsReader settings = evidence.settings;
  const bool is_named = std::ranges::any_of(settings.layers(), [](const Layer& layer) {
    return (layer.from_cluster || layer.holds_flags()) && layer.find_setting(kProfile) != nullptr;
  });
  if (is_named || settings.peek(kAccessKeyId) || settings.peek(kWebIdentityTokenFile) ||
      !chain_may_be_at_fault(evidence) || !profile_names_identity(evidence)) {
    return {};
  }
  const Config config{settings};
  const std::string used = config.chosen_profile().name;
  std::vector<std::string> others;
  for (const std::string_view name : config.profile_names()) {
    if (name != used && names_identity(config.section("profile", name))) {
      others.emplace_back(name);
    }
  }
  const Value& variable = config.profile_name();
  return chosen_by_tool(fmt::format("the stanza names no AWS profile, so {} chose \"{}\"",
                                    variable ? variable.origin : "the login", quote_outside(used)),
                        others, "AWS_PROFILE");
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
  if (!evidence.settings.in_pod() || evidence.fact("chosen as") != "the last resort" ||
      !is_instances) {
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

constexpr std::size_t kEndpointIdLength = 32;

Region clusters_region(const Evidence& evidence) {
  return evidence.is_served_by(provider()) ? region_of_host(evidence.host) : Region{};
}

// arn:PARTITION:sts::ACCOUNT:assumed-role/ROLE/SESSION
struct Session {
  std::string role;
  std::string name;
};

std::optional<Session> session_of(const Evidence& evidence) {
  const auto parts = split(evidence.principal, '/');
  if (parts.size() != 3 || !parts[0].ends_with(":assumed-role") ||
      std::ranges::count(parts[0], ':') != 5) {
    return std::nullopt;
  }
  return Session{std::string{parts[1]}, std::string{parts[2]}};
}

// An access entry needs the role's path, which STS leaves out.
std::string principal_argument(const Evidence& evidence) {
  const auto session = session_of(evidence);
  if (const std::string role = evidence.login.identity().account; parse_role_arn(role)) {
    return shell_quote(role);
  }
  if (session) {
    return fmt::format("\"$(aws iam get-role --role-name {} --query Role.Arn --output text)\"",
                       shell_quote(session->role));
  }
  return evidence.principal.starts_with("arn:") ? shell_quote(evidence.principal)
                                                : R"("${PRINCIPAL_ARN:?}")";
}

trust::Eks cluster_of(const Evidence& evidence) {
  return {.cluster = evidence.login.identity().audience, .region = clusters_region(evidence).name};
}

Block access_entry(const Evidence& evidence) {
  return {"to give it an access entry",
          trust::create_access_entry(cluster_of(evidence), principal_argument(evidence)), true};
}

Verdict another_partition(const Evidence& evidence) {
  const Region theirs = clusters_region(evidence);
  const std::string token_host = evidence.fact("token host");
  const std::string_view ours = partition_of(region_of_host(token_host));
  // Under --lint, the pod may have a region.
  const bool is_known =
      evidence.settings.has_process_environment() || evidence.settings.peek(kRegion);
  if (theirs.name.empty() || token_host.empty() || !is_known || partition_of(theirs) == ours ||
      !evidence.may_be_another_identity()) {
    return {};
  }
  return Advice{fmt::format("the cluster is in the partition {}, but the token is for {}",
                            partition_of(theirs), ours),
                "set AWS_REGION to " + theirs.name};
}

// `aws eks update-kubeconfig` and `argocd cluster add` name a cluster by its ARN.
Verdict another_clusters_name(const Evidence& evidence) {
  const std::string given = evidence.login.identity().audience;
  const std::string label = evidence.cluster != nullptr ? evidence.cluster->name : "";
  if (given.empty() || evidence.settings.peek(kClusterId)) {
    return {};
  }
  const std::string_view id = split(evidence.host, '.').front();
  if (id.size() == kEndpointIdLength && contains(to_lower(given), id)) {
    return Advice{"the token is signed for the server's address, and not for the cluster's name",
                  "use the name under which EKS lists the cluster"};
  }
  const std::string_view named = split(label, '/').back();
  if (label.starts_with("arn:") && contains(label, ":cluster/") && named != given) {
    return Advice{
        fmt::format("the token is signed for the cluster \"{}\", but this one is {}", given, label),
        fmt::format("set --cluster-name (clusterName in awsAuthConfig) to {}", named)};
  }
  return {};
}

Verdict role_with_path(const Evidence& evidence) {
  const std::string role = evidence.login.identity().account;
  const auto session = session_of(evidence);
  const bool is_sso = session && session->role.starts_with("AWSReservedSSO_");
  if (!session || !(is_sso || (parse_role_arn(role) && std::ranges::count(role, '/') > 1))) {
    return {};
  }
  const auto parts = split(evidence.principal, ':');
  return Advice{"the role's ARN has a path, and a mapping in aws-auth never matches one that has",
                "in aws-auth, write the role's ARN without its path; or give it an access entry",
                {fmt::format("aws-auth needs `rolearn: arn:{}:iam::{}:role/{}`", parts.at(1),
                             parts.at(4), session->role)},
                {access_entry(evidence)}};
}

Verdict unmapped_principal(const Evidence& evidence) {
  const bool is_confirmed = contains(evidence.principal, ":assumed-role/") ||
                            (evidence.principal.starts_with("arn:") && evidence.login.hops.empty());
  return Advice{
      .remedy = fmt::format("check that --cluster-name is the cluster's name in EKS, and that this "
                            "identity has an access entry or an aws-auth mapping there{}",
                            is_confirmed ? "" : "; STS could not be asked if its keys are valid"),
      .notes = {fmt::format("{} signed the token, for the cluster \"{}\"", evidence.principal,
                            evidence.login.identity().audience)},
      .blocks = {access_entry(evidence)}};
}

Verdict changing_user_name(const Evidence& evidence) {
  const auto session = session_of(evidence);
  if (!session || !evidence.for_argocd || evidence.denial.grants.empty() ||
      !contains(evidence.user, replace_all(session->name, "@", "-"))) {
    return {};
  }
  Advice advice{
      "the user name includes the session name, which changes, so a binding to that user would "
      "stop working",
      "grant the role an access policy, or bind a group that its access entry or aws-auth gives "
      "it"};
  // No access policy has just the narrower rights.
  const rbac::Grant& grant = evidence.denial.grants.front();
  if (grant.verbs == std::vector<std::string>{"*"}) {
    // The scope replaces any that the policy has, so it lists the namespaces that work too.
    const std::string policy =
        fmt::format("arn:{}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
                    split(evidence.principal, ':').at(1));
    advice.blocks.push_back(
        {"to grant it with an access entry",
         trust::associate_access_policy(cluster_of(evidence), principal_argument(evidence), policy,
                                        evidence.cluster->namespaces),
         true});
  }
  advice.blocks.push_back(grant_block(evidence, session->role));
  return advice;
}

Verdict issuer_hidden_from_sts(const Evidence& evidence) {
  if (!evidence.has_code({"InvalidIdentityToken", "IDPCommunicationError"}) ||
      !evidence.has_private_issuer()) {
    return {};
  }
  return Advice{"the token's issuer is a private address, from which STS can never fetch keys",
                std::string{trust::kPublishKeys}};
}

Verdict unlisted_audience(const Evidence& evidence) {
  const trust::Trust wanted = trust::trust_in(evidence.presented.value().value.reveal());
  const std::string& role = evidence.login.hops.at(0).identity.account;  // its own hop
  if (evidence.fault.topic != Topic::kAudience || wanted.audience.empty() ||
      !parse_role_arn(role)) {
    return {};
  }
  return Advice{.blocks = {{"to list the audience", trust::add_client_id(wanted, role), true}}};
}

Verdict stored_eks_token(const Evidence& evidence) {
  if (!evidence.stored_token().starts_with("k8s-aws-v1.")) {
    return {};
  }
  return Advice{"the stored token is an EKS token, which lasts 15 minutes",
                "remove it, and log in with `argocd-k8s-auth aws`"};
}

Verdict mfa_under_argocd(const Evidence& evidence) {
  if (evidence.cluster == nullptr || !evidence.for_argocd || !evidence.login.may_prompt) {
    return {};
  }
  return Advice{"the profile's mfa_serial needs a person to type a code, and Argo CD has none",
                "give Argo CD a role that it may assume without MFA"};
}

constexpr auto kAwsRules = std::to_array<Rule>({
    {kFailedLogin | kUnauthorized | kUntried, another_partition},
    {kUnauthorized | kUntried, another_clusters_name},
    {kAlways, beaten_source},
    {kAlways, role_without_token},
    {kAlways, misspelt_profile_key},
    {kFailedLogin | kTurnedAway, nodes_role},
    {kTurnedAway, profile_left_open},
    {kFailedLogin, expired_pod_token},
    {kUntried | kAccepted, mfa_under_argocd},
    {kRefusedToken, issuer_hidden_from_sts},
    {kRefusedToken, unlisted_audience},
    {kStoredRefused, stored_eks_token},
    {kUnauthorized, role_with_path},
    {kUnauthorized, unmapped_principal},
    {kForbidden, changing_user_name},
});

}  // namespace

Rules rules() { return kAwsRules; }

}  // namespace k8s_auth::aws
