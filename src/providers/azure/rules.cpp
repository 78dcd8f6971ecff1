#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/data/json.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/providers/azure/provider.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/trust/receivers.h"
#include "k8s_auth/util/text.h"
#include "providers/azure/authority.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

bool is_mismatch(const Evidence& evidence) {
  return evidence.has_code({"AADSTS70021", "AADSTS70025", "AADSTS700211", "AADSTS700212",
                            "AADSTS700213", "AADSTS7002138"});
}

// The webhook sets the other variables whether or not the account is annotated.
Verdict unannotated_account(const Evidence& evidence) {
  const SettingsReader& settings = evidence.settings;
  const std::string path = settings.process_variable(kTokenFile.variables[0]);
  const bool is_hidden = !settings.process_variable(kClientId.variables[0]).empty();
  if (evidence.fault.code != Exit::kMissing || evidence.fault.setting != kClientId.name() ||
      path.empty() || is_hidden) {
    return {};
  }
  const IdentityToken token{settings.files().read_if_present(path).value_or(""), path};
  const std::string subject = token.claims.value_or(Claims{}).subject;
  const auto parts = split(subject, ':');
  if (!token.is_projected() || parts.size() != 4) {
    return {};
  }
  return Advice{
      .cause =
          "the webhook has run, but the pod's service account named no client id for it to set",
      .remedy = fmt::format(
          "annotate the service account {}/{} with azure.workload.identity/client-id, and "
          "restart the pod",
          parts[2], parts[3]),
      .blocks = {{"to annotate it",
                  fmt::format("kubectl annotate serviceaccount -n {} {} --overwrite "
                              "azure.workload.identity/client-id=CLIENT_ID",
                              shell_quote(parts[2]), shell_quote(parts[3])),
                  true}}};
}

Verdict issuer_hidden_from_entra(const Evidence& evidence) {
  if (!evidence.has_private_issuer() ||
      !(is_mismatch(evidence) ||
        evidence.has_code({"AADSTS50166", "AADSTS501661", "AADSTS90061"}))) {
    return {};
  }
  return Advice{
      "the token's issuer is a private address, from which Entra can never fetch keys",
      fmt::format("on AKS, turn on the cluster's OIDC issuer; elsewhere, {}", trust::kPublishKeys)};
}

Verdict another_clouds_audience(const Evidence& evidence) {
  const IdentityToken& token = evidence.presented.value();
  const std::vector<std::string>& audiences = token.claims.value().audiences;
  const std::string& usual = evidence.usual_audience;
  if (!evidence.has_code({"AADSTS700212", "AADSTS70021"}) || usual.empty() ||
      token.is_projected() || audiences.size() != 1 || audiences[0] == usual ||
      !audiences[0].starts_with(kPublicExchangeAudience)) {
    return {};
  }
  // Without --identity-from, a job asks for the public cloud's audience, as with the peers.
  return Advice{
      fmt::format("the token's audience is another Azure cloud's; this one has {}", usual),
      contains(token.place, "GitHub")
          ? fmt::format("pass --identity-from github, which asks for a token for {}", usual)
          : "get a token for " + usual};
}

Verdict unregistered_token(const Evidence& evidence) {
  if (!is_mismatch(evidence)) {
    return {};
  }
  const std::vector<std::string>& audiences = evidence.presented.value().claims.value().audiences;
  const std::string usual = evidence.usual_audience.empty() ? std::string{kPublicExchangeAudience}
                                                            : evidence.usual_audience;
  const bool is_usual = audiences.empty() || std::ranges::count(audiences, usual) > 0 ||
                        audiences.front() == trust::kEntraExchangeId;
  trust::Trust wanted = trust::trust_in(evidence.presented.value().value.reveal());
  wanted.audience = is_usual ? usual : audiences.front();
  return Advice{.blocks = trust::entra_credentials(wanted, evidence.login.identity().account)};
}

constexpr std::string_view kAksServerId = kServerId.fallback;

bool is_aks(const Evidence& evidence) { return !cloud_of_cluster(evidence.host).empty(); }

Verdict another_cloud(const Evidence& evidence) {
  const std::string_view theirs = cloud_of_cluster(evidence.host);
  const std::string_view ours = cloud_of_login(evidence.settings);
  const std::string& method = evidence.login.method;
  // A host and a tool have their own idea of the cloud.
  if (theirs.empty() || ours.empty() || theirs == ours || method.empty() || method == "msi" ||
      method == "azurecli" || method == "azd" || !evidence.may_be_another_identity()) {
    return {};
  }
  const Value authority = evidence.settings.peek(kAuthorityHost);
  return Advice{fmt::format("the cluster is in {}, but the login goes to {}", theirs, ours),
                fmt::format("pass --environment {}{}", theirs,
                            authority ? ", and empty " + authority.source : "")};
}

Verdict not_aks_server_id(const Evidence& evidence) {
  const Value id = evidence.settings.peek(kServerId);
  const bool is_other_failure = evidence.fault.code != Exit::kClusterUnauthorized &&
                                evidence.has_failed() && !evidence.has_code({"AADSTS500011"});
  if (!is_aks(evidence) || !id || contains(to_lower(id.text), kAksServerId) || is_other_failure) {
    return {};
  }
  return Advice{
      fmt::format("the server is an AKS cluster, and {} is not AKS's server id", id.origin),
      fmt::format("set {} to {}", id.source, kAksServerId)};
}

Verdict legacy_audience(const Evidence& evidence) {
  if (!is_aks(evidence) || !text_at(evidence.claims(), "aud").starts_with("spn:")) {
    return {};
  }
  return Advice{"the token's audience starts with spn:, which AKS's managed Entra ID does not take",
                evidence.settings.peek(kLegacy)
                    ? "remove --legacy"
                    : "this host's identity service adds that, as older Container Instances do: "
                      "ask Azure's support to move it, or use another login"};
}

// AKS looks up the groups of a person, but not those of an application.
Verdict too_many_groups(const Evidence& evidence) {
  const Json claims = evidence.claims();
  const bool is_person = claims.contains("scp") || claims.contains("upn");
  if (member(member(claims, "_claim_names"), "groups").is_null() ||
      (is_person && is_aks(evidence))) {
    return {};
  }
  return Advice{"the identity is in more than 200 groups, so its token lists none of them",
                "take it out of groups until at most 200 are left, nested ones included, or log in "
                "as an identity that is in fewer"};
}

Verdict unused_secret(const Evidence& evidence) {
  const Settings& settings = evidence.settings;
  const Diagnostic& fault = evidence.fault;
  const bool lacks_token = fault.code == Exit::kMissing && fault.setting == kTokenFile.name();
  const bool needs_more = evidence.has_code({"AADSTS7000218"}) || fault.code == Exit::kNeedsPerson;
  const bool is_by_default = !settings.peek(kLogin) && !settings.peek(identity::kFrom);
  // Under --lint, the pod may name the method.
  const bool is_unused = is_by_default && evidence.may_be_another_identity() &&
                         settings.has_process_environment() && !evidence.login.method.empty() &&
                         evidence.login.method != "spn";
  for (const Setting* setting : {&kCertificate, &kClientSecret, &kClientSecretFile}) {
    const Value credential = settings.peek(*setting);
    if ((lacks_token || needs_more || is_unused) &&
        evidence.was_meant(credential, settings.peek(kTokenFile))) {
      return Advice{credential.origin + " is not used, since only the login spn reads it",
                    "pass --login spn, or set AAD_LOGIN_METHOD=spn"};
    }
  }
  return {};
}

Verdict beaten_secret(const Evidence& evidence) {
  const Value certificate = evidence.settings.peek(kCertificate);
  const Value secret = evidence.settings.peek(kClientSecret);
  const bool failed_on_it =
      evidence.has_code({"AADSTS700027"}) || evidence.fault.setting == kCertificate.name();
  if (!certificate || !failed_on_it || !evidence.was_meant(secret, certificate)) {
    return {};
  }
  return Advice{fmt::format("{} beats {}", certificate.origin, secret.origin),
                fmt::format("to log in with the secret, remove {}", certificate.source)};
}

Verdict nodes_identity(const Evidence& evidence) {
  const std::string owner = to_lower(text_at(evidence.claims(), "xms_mirid"));
  const bool is_nodes =
      owner.ends_with("-agentpool") || contains(owner, "/virtualmachinescalesets/");
  const bool has_own = static_cast<bool>(evidence.settings.peek(kTokenFile));
  if (evidence.login.method != "msi" || !evidence.settings.in_pod() ||
      !(is_nodes || (has_own && evidence.fault.code == Exit::kUnknownIdentity))) {
    return {};
  }
  return Advice{"the login msi asks for an identity of the node, and not for the pod's own",
                has_own ? "pass --login workloadidentity: this pod has a token for it"
                        : "give the pod a workload identity, and pass --login workloadidentity; "
                          "what the node's identity is granted, every pod on the node can use"};
}

// az keeps the token that it signed in with, and a job's lasts only minutes.
Verdict lapsed_job_sign_in(const Evidence& evidence) {
  const Settings& settings = evidence.settings;
  const bool is_github =
      settings.peek(identity::kGitHubUrl) || !settings.process_variable("GITHUB_ACTIONS").empty();
  if (evidence.login.method != "azurecli" || !contains(evidence.fault.reply, "AADSTS700024") ||
      !(is_github || settings.peek(identity::kPipelinesUrl))) {
    return {};
  }
  return Advice{"az signed in with the job's token, which has expired, and az cannot renew it",
                fmt::format("pass --login {} with the client and tenant ids: it gets a new token "
                            "from the job each time",
                            is_github ? "workloadidentity" : "azurepipelines")};
}

Verdict tenant_for_managed_az(const Evidence& evidence) {
  const Value tenant = evidence.settings.peek(kTenantId);
  if (!tenant || !contains(evidence.fault.reply, "Tenant shouldn't be specified")) {
    return {};
  }
  return Advice{"az is signed in as a managed identity, and then takes no tenant",
                fmt::format("remove {}, or pass --login msi", tenant.source)};
}

Verdict tenant_chosen_by_tool(const Evidence& evidence) {
  const std::string& method = evidence.login.method;
  if ((method != "azurecli" && method != "azd") || evidence.settings.peek(kTenantId) ||
      evidence.settings.peek(kSubscription)) {
    return {};
  }
  const std::string tenant = quote_outside(text_at(evidence.claims(), "tid"));
  return Advice{
      .cause = fmt::format("no tenant is given, so {} chose that of its current account{}{}",
                           method == "azd" ? "azd" : "az", tenant.empty() ? "" : ", ", tenant),
      .remedy = "if the cluster is in another tenant, name that with --tenant-id",
      .certainty = Certainty::kLikely,
      .is_conditional = true};
}

Verdict private_cluster(const Evidence& evidence) {
  if (evidence.fault.code != Exit::kNetwork || !is_aks(evidence) ||
      !contains(evidence.host, ".privatelink.")) {
    return {};
  }
  return Advice{"the server is a private AKS cluster, known only inside linked virtual networks",
                "link the cluster's private DNS zone to this network and peer the two, or connect "
                "through a proxy that is inside"};
}

Verdict untrusted_tenant(const Evidence& evidence) {
  const Json claims = evidence.claims();
  if (text_at(claims, "tid").empty()) {
    return {};
  }
  return Advice{.remedy = fmt::format("check that the cluster uses Entra ID, trusts the tenant {} "
                                      "and expects the audience {}",
                                      quote_outside(text_at(claims, "tid")),
                                      quote_outside(text_at(claims, "aud")))};
}

constexpr auto kAzureRules = std::to_array<Rule>({
    {kFailedLogin | kUnauthorized | kUntried, another_cloud},
    {kFailedLogin | kUnauthorized | kUntried, not_aks_server_id},
    {kAlways, unused_secret},
    {kFailedLogin, beaten_secret},
    {kFailedLogin, unannotated_account},
    {kFailedLogin, lapsed_job_sign_in},
    {kFailedLogin, tenant_for_managed_az},
    {kFailedLogin | kTurnedAway, nodes_identity},
    {kRefusedToken, issuer_hidden_from_entra},
    {kRefusedToken, another_clouds_audience},
    {kRefusedToken, unregistered_token},
    {kUnreachable, private_cluster},
    {kUnauthorized, legacy_audience},
    {kTurnedAway, too_many_groups},
    {kTurnedAway, tenant_chosen_by_tool},
    {kUnauthorized, untrusted_tenant},
});

}  // namespace

Rules rules() { return kAzureRules; }

}  // namespace k8s_auth::azure
