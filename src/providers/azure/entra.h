#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/oauth/sign_in.h"
#include "k8s_auth/providers/common/federation.h"
#include "k8s_auth/providers/common/reply.h"
#include "providers/azure/authority.h"
#include "providers/azure/inputs.h"

// Microsoft Entra ID's token endpoint, which every login but msi and the helpers' ends at.
namespace k8s_auth::azure {

// Its code is Entra's own number, from the list or else from the start of the description.
ErrorReply read_entra_error(const Response& response);

Service entra();

// The server id as a resource: with no final slash and no `/.default`.
Sourced read_resource(SettingsReader& settings);

// An application in a tenant, and the token that it asks for.
struct Client {
  std::string authority;  // ends in a slash
  Sourced tenant;
  Sourced id;
  Sourced resource;

  bool legacy = false;      // the v1 endpoints, whose tokens have the audience spn:<server id>
  bool for_person = false;  // also asks for a refresh token and the account's name
  std::string pop_cluster;  // not empty: a proof-of-possession token for this cluster
  Region region;

  std::string token_proxy;  // AKS identity binding: takes the authority's place
  TlsOptions token_proxy_tls;

  [[nodiscard]] bool is_adfs() const;

  // The global authority's "token", "devicecode" or "authorize" endpoint.
  [[nodiscard]] std::string url(std::string_view endpoint) const;

  // The token endpoint that requests go to. Detecting the region may take a request.
  [[nodiscard]] std::string token_url(Io& io) const;

  // The client id and the scope, which every request carries.
  [[nodiscard]] Fields fields() const;
};

// Reads the authority and the server id, and notes a missing tenant or client id.
Client read_client(const Inputs& inputs, Sourced tenant, Sourced id);
Client read_client(const Inputs& inputs);

// A login with the client's identity, presentation and share of the cache key.
Login client_login(const Client& client);

Fields assertion_grant(const Secret& assertion);

// Sends the client's fields and `own`.
Response post_form(const Client& client, const std::string& url, const Fields& own, Io& io);

// A refusal throws, and points to the id that it concerns.
Json checked_reply(const Client& client, const Response& response);

using oauth::Issued;

Issued read_issued(const Client& client, const Response& response);

// Trades a grant for a token at the token endpoint `url`.
Issued redeem(const Client& client, const std::string& url, Fields grant, Io& io);

// The user's name in a token, or else the application's id. Empty when it is not a JWT.
std::string account_of(std::string_view token);

Catalogue entra_errors();

// The application of an Azure Pipelines job, which its AzureCLI task may name.
Client read_pipelines_client(const Inputs& inputs);

// Trades another issuer's token for Entra's.
Exchanger entra_exchanger(const Client& client);

// Proof-of-possession tokens, which Arc clusters demand.

// The `u` of `u=…,k=v`. Empty when it is missing or a pair is malformed.
std::string pop_cluster(std::string_view claims);

// The cluster's ARM id when PoP is switched on, and otherwise empty.
std::string read_pop_cluster(const Inputs& inputs);

// What asks Entra for a token that is bound to `key`.
Fields pop_fields(const SigningKey& key);

// What the cluster receives: the bound token in a newly signed envelope.
Token sign_pop_token(const Token& bound, const std::string& cluster, TimePoint now);

}  // namespace k8s_auth::azure
