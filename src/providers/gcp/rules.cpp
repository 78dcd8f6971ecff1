#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/providers/gcp/provider.h"
#include "k8s_auth/trust/receivers.h"
#include "k8s_auth/util/text.h"
#include "providers/gcp/services.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

// Other tools' variables, which Argo CD's plugin does not read either.
struct ForeignVariable {
  std::string_view name;
  const Setting* ours;
};

constexpr auto kForeignVariables = std::to_array<ForeignVariable>({
    {"GOOGLE_CREDENTIALS", &kCredentialsFile},
    {"GOOGLE_CLOUD_KEYFILE_JSON", &kCredentialsFile},
    {"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", &kCredentialsFile},
    {"GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", &kImpersonate},
    {"CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT", &kImpersonate},
});

Verdict another_tools_variable(const Evidence& evidence) {
  if (evidence.login.method == kGcloudMethod) {
    return {};
  }
  for (const auto& [name, ours] : kForeignVariables) {
    const Value value = evidence.settings.peek({.variables = {name}});
    if (!evidence.settings.peek(*ours) && evidence.may_be_another_identity() &&
        evidence.was_meant(value)) {
      return Advice{value.origin + " is passed over: only gcloud or Terraform reads it",
                    fmt::format("name the {} in {} or --{}",
                                ours == &kImpersonate ? "account" : "credential's file",
                                ours->variables[0], ours->flag)};
    }
  }
  return {};
}

Verdict beaten_credentials_file(const Evidence& evidence) {
  const Value pool = evidence.settings.peek(kPoolProvider);
  const Value file = evidence.settings.peek(kCredentialsFile);
  if (!pool || evidence.login.method.empty() || evidence.login.method == kGcloudMethod ||
      !evidence.fact("credentials file").empty() || !evidence.may_be_another_identity() ||
      !evidence.was_meant(file, pool)) {
    return {};
  }
  return Advice{fmt::format("{} beats {}", pool.origin, file.origin),
                fmt::format("to log in with that file, remove {}", pool.source)};
}

Verdict account_left_open(const Evidence& evidence) {
  SettingsReader settings = evidence.settings;
  if (evidence.login.method != kGcloudMethod || settings.peek(kGcloudAccount) ||
      settings.peek(kSdkAccount) || settings.peek(kSdkConfiguration)) {
    return {};
  }
  std::vector<std::string> others = gcloud_accounts(settings);
  if (std::erase(others, evidence.principal) == 0) {
    return {};  // it impersonates, or was given a token or a file
  }
  return chosen_by_tool("the stanza names no account, so gcloud chose its active one, " +
                            quote_outside(evidence.principal),
                        others, "CLOUDSDK_CORE_ACCOUNT");
}

Verdict unlinked_account(const Evidence& evidence) {
  if (evidence.login.method != "metadata" || !evidence.principal.ends_with(".svc.id.goog")) {
    return {};
  }
  return Advice{"no Google service account is linked to the pod's Kubernetes service account",
                "annotate that with iam.gke.io/gcp-service-account, and grant it "
                "roles/iam.workloadIdentityUser on the Google account"};
}

Verdict nodes_account(const Evidence& evidence) {
  if (evidence.login.method != "metadata" || !evidence.settings.in_pod() ||
      !evidence.principal.ends_with("-compute@developer.gserviceaccount.com")) {
    return {};
  }
  return Advice{"this pod has no identity of its own, so it fell back to its node's account",
                "turn on Workload Identity for the cluster and for this node pool; what the "
                "node's account is granted, every pod on the node can use"};
}

// A CA that holds Google's public roots would work, so a connection has the last word.
Verdict ca_for_public_endpoint(const Evidence& evidence) {
  const Cluster* cluster = evidence.cluster;
  if (cluster == nullptr || !evidence.is_served_by(provider()) ||
      (cluster->ca_pem.empty() && cluster->ca_file.empty())) {
    return {};
  }
  return Advice{"this endpoint has a public certificate, which the cluster's own CA cannot verify",
                fmt::format("remove `{}`", evidence.ca_field())};
}

Verdict issuer_hidden_from_google(const Evidence& evidence) {
  if (!evidence.has_private_issuer() || evidence.fault.topic != Topic::kIssuerKeys) {
    return {};
  }
  return Advice{
      .cause = "the token's issuer is a private address, from which Google can never fetch keys",
      .remedy = "upload the issuer's keys to the pool provider with --jwk-json-path",
      .blocks = trust::upload_keys(evidence.fact("pool provider"))};
}

// A VM's metadata server gives a token the VM's scopes, whichever are asked for.
Verdict known_by_number(const Evidence& evidence) {
  if (evidence.user.empty() || !std::ranges::all_of(evidence.user, is_digit) ||
      !evidence.principal.ends_with(".gserviceaccount.com")) {
    return {};
  }
  return Advice{
      "the token lacks the scope userinfo.email, so GKE knows the account by its number, "
      "and no binding to its address matches",
      "add the access scope userinfo.email to the VM or node pool, or bind the number",
      {},
      evidence.denial.grants.empty() ? std::vector<Block>{} : std::vector{grant_block(evidence)}};
}

Verdict stored_google_token(const Evidence& evidence) {
  if (!evidence.stored_token().starts_with("ya29.")) {
    return {};
  }
  return Advice{"the stored token is a Google access token, which lasts an hour",
                "remove it, and log in with `argocd-k8s-auth gcp`"};
}

Verdict kubernetes_token_at_google(const Evidence& evidence) {
  const std::string subject = jwt_claims(evidence.stored_token()).value_or(Claims{}).subject;
  if (!evidence.host.ends_with(".gke.goog") || !subject.starts_with("system:serviceaccount:")) {
    return {};
  }
  return Advice{
      "GKE's DNS endpoint takes only Google's tokens, unless it is set to take others",
      "log in with `argocd-k8s-auth gcp`, or turn on the cluster's enableK8sTokensViaDns"};
}

Verdict token_unknown_to_gke(const Evidence& evidence) {
  return Advice{
      .remedy = fmt::format(
          "GKE takes any live Google token that has the cloud-platform scope: check {}that the "
          "account is enabled, and the access scopes of a VM or node",
          evidence.is_served_by(provider()) ? "" : "that the server is a GKE cluster, ")};
}

constexpr auto kGoogleRules = std::to_array<Rule>({
    {kAlways, another_tools_variable},
    {kAlways, beaten_credentials_file},
    {kUnauthorized, unlinked_account},
    {kTurnedAway, nodes_account},
    {kForbidden, known_by_number},
    {kTurnedAway, account_left_open},
    {kStoredRefused, stored_google_token},
    {kStoredRefused, kubernetes_token_at_google},
    {kUntried, ca_for_public_endpoint},
    {kRefusedToken, issuer_hidden_from_google},
    {kUnauthorized, token_unknown_to_gke},
});

}  // namespace

Rules rules() { return kGoogleRules; }

}  // namespace k8s_auth::gcp
