#include "k8s_auth/azure/federation.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth::azure {
namespace {

constexpr std::array<std::string_view, 6> kMismatchCodes{
    "AADSTS70021", "AADSTS70025", "AADSTS700211", "AADSTS700212", "AADSTS700213", "AADSTS7002138"};

// Entra's own tokens carry this id for the usual audience, but a credential must list the URI.
constexpr std::string_view kExchangeApplication = "fb60f99c-7a34-4190-8149-302f77469936";

// Entra takes 3 to 120 letters, digits, dashes and underscores, and no dash first.
std::string credential_name(std::string_view subject) {
  constexpr std::string_view kPrefix = "system:serviceaccount:";
  std::string name{subject.substr(subject.starts_with(kPrefix) ? kPrefix.size() : 0, 120)};
  std::ranges::replace_if(
      name, [](char character) { return !is_alphanumeric(character); }, '-');
  const std::string_view trimmed = trim(name, "-");
  return trimmed.size() < 3 ? "federated" : std::string{trimmed};
}

// A client id does not tell a managed identity from an application, so both commands are given.
void add_registration(const Client& client, const Claims& claims, Diagnostic& fault) {
  const std::string name = credential_name(claims.subject);
  const std::string usual = exchange_audience(client.authority);
  const bool is_usual = claims.audiences.empty() ||
                        std::ranges::count(claims.audiences, usual) > 0 ||
                        claims.audiences.front() == kExchangeApplication;
  const std::string& audience = is_usual ? usual : claims.audiences.front();
  const Json parameters{{"name", name},
                        {"issuer", claims.issuer},
                        {"subject", claims.subject},
                        {"audiences", Json::array({audience})}};
  fault.notes.push_back(fmt::format(
      "to register them on a managed identity: `az identity federated-credential create "
      "--identity-name IDENTITY --resource-group GROUP --name {} --issuer {} --subject {} "
      "--audiences {}`",
      name, shell_quote(claims.issuer), shell_quote(claims.subject), shell_quote(audience)));
  fault.notes.push_back(fmt::format(
      "to register them on an application: `az ad app federated-credential create --id {} "
      "--parameters {}`",
      shell_quote(client.id.text()), shell_quote(to_json_text(parameters))));
}

Token exchange_federated(const Client& client, const Token& given, Io& io) {
  try {
    return redeem(client, client.token_url(io), assertion_grant(given.bearer()), io).token;
  } catch (Error& error) {
    const auto claims = jwt_claims(given.bearer().reveal());
    if (claims && std::ranges::count(kMismatchCodes, error.first().provider_code) > 0) {
      add_registration(client, *claims, error.first());
    }
    throw;
  }
}

}  // namespace

Exchanger entra_exchanger(const Client& client) {
  Login login = client_login(client);
  return {
      .method = "workloadidentity",
      .audience = exchange_audience(client.authority),
      .hops = {{.identity = client.id.text(),
                .key = std::move(login.source.key),
                .exchange = [client](const Token& given,
                                     Io& io) { return exchange_federated(client, given, io); }}},
      .presentation = std::move(login.presentation)};
}

}  // namespace k8s_auth::azure
