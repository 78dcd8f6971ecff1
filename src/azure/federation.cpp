#include "k8s_auth/azure/federation.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth::azure {
namespace {

constexpr std::array<std::string_view, 6> kMismatchCodes{
    "AADSTS70021", "AADSTS70025", "AADSTS700211", "AADSTS700212", "AADSTS700213", "AADSTS7002138"};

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
  const bool is_usual =
      claims.audiences.empty() || std::ranges::count(claims.audiences, kExchangeAudience) > 0;
  const std::string audience = is_usual ? std::string{kExchangeAudience} : claims.audiences.front();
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

FederatedToken fetch_job_token(const JobTokenSource& source, Io& io) {
  const Service service{source.name, {}};
  const Response response = io.send(source.request);
  try {
    const Secret token = required_secret(service, json_reply(service, response), source.member);
    return FederatedToken{token.reveal(), std::string{source.name}};
  } catch (Error& error) {
    if (Diagnostic& fault = error.first(); fault.code != Exit::kProviderDown) {
      source.credential.blame(fault);
      fault.help = source.help;
    }
    throw;
  }
}

}  // namespace

Token exchange_federated(const Client& client, const FederatedToken& token, Io& io) {
  try {
    return redeem(client, client.token_url(io), assertion_grant(token.value), io).token;
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (token.claims && (fault.code == Exit::kRefused || !fault.provider_code.empty())) {
      fault.notes.push_back(presented_claims(token));
      if (std::ranges::count(kMismatchCodes, fault.provider_code) > 0) {
        add_registration(client, *token.claims, fault);
      }
    }
    throw;
  }
}

Login job_login(const Client& client, const JobTokenSource& source) {
  Login login = client_login(client);
  login.endpoint = source.request.url;
  login.facts.push_back({"token from", std::string{source.name}});
  // The job's credential decides the subject, so a cache hit need not ask for a token.
  add_to_key(login, {source.request.url, source.credential.text()});
  login.exchange = [client, source](Io& io) {
    return exchange_federated(client, fetch_job_token(source, io), io);
  };
  return login;
}

}  // namespace k8s_auth::azure
