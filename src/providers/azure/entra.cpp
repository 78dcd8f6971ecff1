#include "providers/azure/entra.h"

#include <fmt/core.h>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/oauth/refresh.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/azure/dialects.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

constexpr std::string_view kDefaultScope = "/.default";

std::string routed_url(const Client& client, const std::string& region) {
  const std::string url = client.url("token");
  if (client.token_proxy.empty()) {
    return in_region(url, region);
  }
  return std::string{trim_end(client.token_proxy, "/")} + parse_url(url).value_or(Url{}).path;
}

void blame_id(const Client& client, Diagnostic& fault) {
  const std::string& code = fault.provider_code;
  if (code == "AADSTS90002" || code == "AADSTS900023") {
    client.tenant.blame(fault);
  } else if (code == "AADSTS500011") {
    client.resource.blame(fault);
  } else if (code == "AADSTS700016" || code == "AADSTS70025" || code == "AADSTS7000218") {
    client.id.blame(fault);
  }
}

}  // namespace

ErrorReply read_entra_error(const Response& response) {
  ErrorReply said = read_error_reply(response);
  const Json body = parse_object_or_null(response.body);
  if (const Json& numbers = array_at(body, "error_codes");
      !numbers.empty() && numbers[0].is_number_integer()) {
    said.code = "AADSTS" + to_json_text(numbers[0]);
  } else if (!body.is_null() && !member(body, "error").is_object() &&
             said.message.starts_with("AADSTS")) {
    said.code = said.message.substr(0, said.message.find_first_not_of("0123456789", 6));
  }
  return said;
}

Service entra() { return {"Microsoft Entra ID", entra_errors(), read_entra_error}; }

Sourced read_resource(SettingsReader& settings) {
  Sourced resource{&kServerId, settings.require(kServerId)};
  std::string_view text = trim_end(resource.text(), "/");
  if (text.ends_with(kDefaultScope)) {
    text.remove_suffix(kDefaultScope.size());
  }
  resource.value.text = std::string{text};
  return resource;
}

bool Client::is_adfs() const { return equals_ignoring_case(tenant.text(), "adfs"); }

std::string Client::url(std::string_view endpoint) const {
  return fmt::format("{}{}/oauth2/{}{}{}", authority, tenant.text(),
                     legacy || is_adfs() ? "" : "v2.0/", endpoint,
                     legacy ? "?api-version=1.0" : "");
}

std::string Client::token_url(Io& io) const { return routed_url(*this, region_name(region, io)); }

Fields Client::fields() const {
  if (legacy) {
    return {{"client_id", id.text()}, {"resource", resource.text()}};
  }
  return {{"client_id", id.text()},
          {"scope", fmt::format("{}{}{}", resource.text(), kDefaultScope,
                                for_person ? " openid offline_access profile" : "")}};
}

Client read_client(const Inputs& inputs, Sourced tenant, Sourced id) {
  Client client;
  client.id = or_missing(inputs.settings, kClientId, std::move(id));
  client.tenant = or_missing(inputs.settings, kTenantId, std::move(tenant));
  client.authority = read_authority(inputs, client.tenant.text());
  client.resource = read_resource(inputs.settings);
  return client;
}

Client read_client(const Inputs& inputs) {
  Sourced id = read_client_id(inputs);
  return read_client(inputs, read_tenant(inputs), std::move(id));
}

Login client_login(const Client& client) {
  const std::string url = client.url("token");
  Login login{
      .source = {.identity = {.account = client.id.text(),
                              .endpoint = printable_url(url),
                              .audience = client.resource.text()},
                 .key = {url, routed_url(client, client.region.name), client.id.text(),
                         client.resource.text(), client.pop_cluster.empty() ? "bearer" : "pop",
                         client.token_proxy_tls.server_name, client.token_proxy_tls.roots_pem}}};
  if (!client.pop_cluster.empty()) {
    login.presentation.make = [cluster = client.pop_cluster](const Token& bound, Io& io) {
      return sign_pop_token(bound, cluster, io.now());
    };
  }
  return login;
}

Fields assertion_grant(const Secret& assertion) {
  return {{"grant_type", "client_credentials"},
          {"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
          {"client_assertion", assertion.reveal()}};
}

Response post_form(const Client& client, const std::string& url, const Fields& own, Io& io) {
  Fields fields = client.fields();
  fields.insert(fields.end(), own.begin(), own.end());
  Request request = oauth::grant_request(url, fields);
  request.headers.emplace_back("client-request-id", random_uuid());
  request.tls = client.token_proxy_tls;
  return io.send(request);
}

Json checked_reply(const Client& client, const Response& response) {
  try {
    return json_reply(entra(), response);
  } catch (Error& error) {
    blame_id(client, error.first());
    throw;
  }
}

Issued read_issued(const Client& client, const Response& response) {
  const Json reply = checked_reply(client, response);
  Issued issued{.token = oauth_token(entra(), reply, response.asked_at)};
  if (client.for_person) {
    issued.refresh_token = Secret{text_at(reply, "refresh_token")};
    issued.token.identity = account_of(text_at(reply, "id_token"));
    if (issued.token.identity.empty()) {
      issued.token.identity = account_of(issued.token.bearer().reveal());
    }
  }
  return issued;
}

Issued redeem(const Client& client, const std::string& url, Fields grant, Io& io) {
  if (client.pop_cluster.empty()) {
    return read_issued(client, post_form(client, url, grant, io));
  }
  const SigningKey key = SigningKey::generate_rsa();
  const Fields binding = pop_fields(key);
  grant.insert(grant.end(), binding.begin(), binding.end());
  Issued issued = read_issued(client, post_form(client, url, grant, io));
  issued.token.credential = PopToken{issued.token.bearer(), key.to_pem()};
  return issued;
}

std::string account_of(std::string_view token) {
  return first_claim(token, {"preferred_username", "upn", "unique_name", "appid", "azp"});
}

}  // namespace k8s_auth::azure
