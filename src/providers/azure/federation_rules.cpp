#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "providers/azure/authority.h"
#include "providers/azure/rules.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

constexpr std::string_view kAccountPrefix = "system:serviceaccount:";

// Entra's own tokens carry this id for the usual audience, but a credential must list the URI.
constexpr std::string_view kExchangeApplication = "fb60f99c-7a34-4190-8149-302f77469936";

bool is_mismatch(const Evidence& evidence) {
  return evidence.has_code({"AADSTS70021", "AADSTS70025", "AADSTS700211", "AADSTS700212",
                            "AADSTS700213", "AADSTS7002138"});
}

// Entra takes 3 to 120 letters, digits, dashes and underscores, and no dash first.
std::string credential_name(std::string_view subject) {
  std::string name{
      subject.substr(subject.starts_with(kAccountPrefix) ? kAccountPrefix.size() : 0, 120)};
  std::ranges::replace_if(
      name, [](char character) { return !is_alphanumeric(character); }, '-');
  const std::string_view trimmed = trim(name, "-");
  return trimmed.size() < 3 ? "federated" : std::string{trimmed};
}

// A client id does not tell a managed identity from an application, so both commands are given.
std::vector<std::string> registration(const Evidence& evidence, const std::string& audience) {
  const Claims& claims = evidence.presented.value().claims.value();
  const std::string name = credential_name(claims.subject);
  const Json parameters{{"name", name},
                        {"issuer", claims.issuer},
                        {"subject", claims.subject},
                        {"audiences", Json::array({audience})}};
  return {fmt::format(
              "to register them on a managed identity: `az identity federated-credential create "
              "--identity-name IDENTITY --resource-group GROUP --name {} --issuer {} --subject {} "
              "--audiences {}`",
              name, shell_quote(claims.issuer), shell_quote(claims.subject), shell_quote(audience)),
          fmt::format("to register them on an application: `az ad app federated-credential create "
                      "--id {} --parameters {}`",
                      shell_quote(evidence.login.identity().account),
                      shell_quote(to_json_text(parameters)))};
}

}  // namespace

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
      "the webhook has run, but the pod's service account named no client id for it to set",
      fmt::format("annotate the service account {}/{} with azure.workload.identity/client-id, and "
                  "restart the pod",
                  parts[2], parts[3]),
      {fmt::format("to annotate it: `kubectl annotate serviceaccount -n {} {} --overwrite "
                   "azure.workload.identity/client-id=CLIENT_ID`",
                   shell_quote(parts[2]), shell_quote(parts[3]))}};
}

Verdict issuer_hidden_from_entra(const Evidence& evidence) {
  if (!evidence.has_private_issuer() ||
      !(is_mismatch(evidence) ||
        evidence.has_code({"AADSTS50166", "AADSTS501661", "AADSTS90061"}))) {
    return {};
  }
  return Advice{
      "the token's issuer is a private address, from which Entra can never fetch keys",
      fmt::format("on AKS, turn on the cluster's OIDC issuer; elsewhere, {}", kPublishIssuer)};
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
                        audiences.front() == kExchangeApplication;
  return Advice{.notes = registration(evidence, is_usual ? usual : audiences.front())};
}

}  // namespace k8s_auth::azure
