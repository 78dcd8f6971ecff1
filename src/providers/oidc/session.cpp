#include "providers/oidc/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/oauth/refresh.h"
#include "k8s_auth/util/text.h"
#include "providers/oidc/grants.h"
#include "providers/oidc/inputs.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

// The codes of RFC 6749, RFC 8693 and OpenID Connect, and one of Glewlwyd's.
constexpr auto kOauthErrors = std::to_array<KnownError>({
    {"invalid_client", Exit::kRefused, "the client is unknown, or its credential is wrong",
     "compare --oidc-client-id and the secret, key or identity token with the client's "
     "registration"},
    {"unauthorized_client", Exit::kRefused,
     "the client may not use this grant, or its credential is wrong",
     "allow the grant in the client's registration, or choose another --grant-type"},
    {"unsupported_grant_type", Exit::kRefused, "this grant is not offered",
     "choose another --grant-type, or switch this one on at the provider"},
    {"invalid_grant", Exit::kRefused,
     "the password, code or token that was presented is wrong, has expired or was revoked",
     "its reply says which; correct that, or sign in again"},
    {"invalid_scope", Exit::kRefused, "the client may not ask for one of the scopes",
     "correct --oidc-extra-scope; if a machine may not ask for openid, pass "
     "--oidc-use-access-token"},
    {"scope_invalid", Exit::kRefused, "the client may ask for none of the scopes",
     "name one of the client's scopes in --oidc-extra-scope"},
    {"invalid_target", Exit::kRefused, "no token is issued for this audience or resource",
     "correct it in --oidc-auth-request-extra-params, or allow it for the client"},
    {"access_denied", Exit::kRefused, "the person or the provider declined the request",
     "check that this identity is allowed to use the client"},
    {"login_required", Exit::kNeedsPerson, "the person has to sign in",
     "remove prompt=none from --oidc-auth-request-extra-params"},
    {"consent_required", Exit::kNeedsPerson, "the person has to consent",
     "pass --oidc-auth-request-extra-params prompt=consent"},
});

constexpr Seconds kEarlyStartTolerance{300};

[[noreturn]] void reject_id_token(std::string_view flaw, std::string help,
                                  const std::string& claimed = "") {
  Diagnostic fault{.code = Exit::kProviderDown,
                   .message = fmt::format("the provider's ID token {}", flaw),
                   .help = std::move(help)};
  if (!claimed.empty()) {
    fault.notes.push_back("it says " + quote_outside(claimed));
  }
  fail(std::move(fault));
}

[[noreturn]] void blame_issuer(const Client& client, Diagnostic fault) {
  fault.setting = kIssuer.name();
  fault.origin = client.issuer.origin;
  fail(std::move(fault));
}

[[noreturn]] void fail_refused(const Response& response) {
  Diagnostic fault = describe_failure(service(), response, read_error_reply(response));
  if (fault.code == Exit::kRefused && oauth::is_bare_refusal(response)) {
    fault.help =
        "check the credential, and that the client may use this grant and these scopes; "
        "--oidc-client-auth-method names how it is registered to authenticate";
  }
  fail(std::move(fault));
}

std::string account_in(const Secret& token) {
  return first_claim(token.reveal(), {"email", "preferred_username", "sub"});
}

// A token's own expiry is what the cluster goes by, and `expires_in` may be missing.
Token access_token_in(const Json& reply, TimePoint asked_at, TimePoint now) {
  const Secret token = required_secret(service(), reply, "access_token");
  const auto own_end = jwt_claims(token.reveal()).value_or(Claims{}).end(now);
  if (own_end && !integer_at(reply, "expires_in")) {
    return {token, *own_end};
  }
  const TimePoint stated_end = oauth_token(service(), reply, asked_at).expires_at;
  return {token, std::min(stated_end, own_end.value_or(stated_end))};
}

}  // namespace

Service service() { return {"the OIDC provider", kOauthErrors}; }

TimePoint verify_id_token(const Secret& token, const Json& key_set, const Expected& expected,
                          TimePoint now) {
  const std::string check_client = "check how the provider issues tokens for this client";
  if (const std::string_view flaw = signature_flaw(token.reveal(), key_set); !flaw.empty()) {
    reject_id_token(flaw, check_client);
  }
  const Claims claims = jwt_claims(token.reveal()).value_or(Claims{});
  if (claims.issuer != expected.issuer) {
    reject_id_token("is not from " + expected.issuer, check_client, claims.issuer);
  }
  if (std::ranges::find_first_of(claims.audiences, expected.audiences) == claims.audiences.end()) {
    reject_id_token("is not for the audience " + join(expected.audiences, " or "), check_client,
                    join(claims.audiences, ", "));
  }
  if (!expected.nonce.empty() && text_at(jwt_payload(token.reveal()), "nonce") != expected.nonce) {
    reject_id_token("belongs to another sign-in: its nonce differs", "run the command again");
  }
  if (!claims.expires_at) {
    reject_id_token("has no expiry", check_client);
  }
  const std::string check_clock = "check this machine's clock, which says " + format_time(now);
  if (*claims.expires_at <= now) {
    reject_id_token("expired at " + format_time(*claims.expires_at), check_clock);
  }
  if (claims.not_before && *claims.not_before > now + kEarlyStartTolerance) {
    reject_id_token("is not valid before " + format_time(*claims.not_before), check_clock);
  }
  return claims.end(now).value_or(now);
}

Response Session::send(Request request, Io& io) const {
  request.tls = client_.tls;
  request.headers.emplace_back("Accept", "application/json");
  set_fields(request.headers, client_.headers);
  return io.send(request);
}

const Json& Session::discovered(Io& io) {
  if (!discovered_.is_null()) {
    return discovered_;
  }
  const std::string& issuer = client_.issuer.text;
  const Response response = send({.url = discovery_url(issuer), .repeatable = true}, io);
  if (response.status == 404) {
    // Not 22: a gateway answers so while the provider is down, and then a stale token may serve.
    blame_issuer(client_, {.code = Exit::kProviderDown,
                           .message = "there is no discovery document at " + response.url,
                           .help = "give the issuer as the `iss` of its tokens has it, with any "
                                   "path such as /realms/NAME"});
  }
  Json document = json_reply(service(), response);
  const std::string own_name = text_at(document, "issuer");
  if (own_name.empty()) {
    fail_nonsense(service(), "to discovery names no issuer");
  }
  if (own_name != issuer) {
    blame_issuer(client_,
                 {.code = Exit::kInvalid,
                  .message = fmt::format("the provider at {} has another issuer URL", issuer),
                  .notes = {"it calls itself " + quote_outside(own_name)},
                  .help = "if that is the provider you mean, give exactly that URL"});
  }
  return discovered_ = std::move(document);
}

std::string Session::endpoint(std::string_view name, Io& io) {
  std::string url = text_at(discovered(io), name);
  if (!check_https_url(url).empty()) {
    fail({.code = Exit::kProviderDown,
          .message = fmt::format("the provider's discovery document has no https URL in {}", name),
          .help = "choose a --grant-type that the provider offers, or correct its public address"});
  }
  return url;
}

bool Session::offers(std::string_view list, std::string_view value, Io& io) {
  return std::ranges::count(array_at(discovered(io), list), Json(value)) > 0;
}

// Another proof is tried while the blame on the last is `least` or more. Of several refusals, the
// one that is least about the proof tells most.
Response Session::post_each_way(std::string_view endpoint_name, const Fields& fields, Blame least,
                                Io& io) {
  const std::string url = endpoint(endpoint_name, io);
  std::vector<Proof> proofs = proofs_of(client_, discovered(io));
  // Dex reads a device's secret only from the form, and misses it only once the person has signed
  // in.
  const std::string first{endpoint_name == "device_authorization_endpoint"
                              ? name_of(Proof::kSecretInForm)
                              : std::string_view{proof_}};
  std::stable_partition(proofs.begin(), proofs.end(),
                        [&](Proof proof) { return name_of(proof) == first; });
  std::optional<Response> refusal;
  for (const Proof proof : proofs) {
    Response response = send(request_as_client(client_, proof, url, fields, io.now()), io);
    const Blame blame = blame_on_proof(response);
    if (blame < least) {
      if (response.ok()) {
        proof_ = name_of(proof);
        is_proven_ = true;
      }
      return response;
    }
    if (!refusal || blame < blame_on_proof(*refusal)) {
      refusal = std::move(response);
    }
  }
  return refusal.value_or(Response{});
}

Response Session::post(std::string_view endpoint_name, const Fields& fields, Io& io) {
  const bool has_password = std::ranges::count(fields, "password", &Fields::value_type::first) > 0;
  const std::vector<Proof> proofs = proofs_of(client_, discovered(io));
  const std::string tried{proof_.empty() ? name_of(proofs.front()) : std::string_view{proof_}};
  Response response = post_each_way(
      endpoint_name, fields, is_proven_ || has_password ? Blame::kYes : Blame::kUnlikely, io);
  // A wrong password is never sent twice. Revoking a token that does not exist changes nothing, and
  // tells whether the client was refused instead.
  if (has_password && !is_proven_ && proofs.size() > 1 &&
      blame_on_proof(response) == Blame::kPerhaps && can_revoke(io) &&
      post_revocation(random_uuid(), io).ok() && proof_ != tried) {
    return post_each_way(endpoint_name, fields, Blame::kYes, io);
  }
  return response;
}

Response Session::post_revocation(const std::string& token, Io& io) {
  return post_each_way("revocation_endpoint",
                       {{"token", token}, {"token_type_hint", "refresh_token"}}, Blame::kUnlikely,
                       io);
}

bool Session::revoke(const Secret& refresh_token, Io& io) {
  if (!can_revoke(io)) {
    return false;
  }
  const Response response = post_revocation(refresh_token.reveal(), io);
  if (response.ok()) {
    return true;
  }
  // Glewlwyd turns every public client away from that endpoint, and has this grant for them.
  const Fields deletion{{"grant_type", "delete_token"}, {"refresh_token", refresh_token.reveal()}};
  if (response.status == 401 && oauth::is_bare_refusal(response) &&
      post("token_endpoint", deletion, io).ok()) {
    return true;
  }
  fail_refused(response);
}

oauth::Issued Session::read(const Response& response, const std::string& nonce, Io& io) {
  if (!response.ok()) {
    fail_refused(response);
  }
  const Json reply = json_reply(service(), response);
  const Secret refresh_token{text_at(reply, "refresh_token")};
  // An exchange returns its result as `access_token`, whatever its type.
  const std::string_view id_member =
      text_at(reply, "issued_token_type") == kIdTokenType ? "access_token" : "id_token";
  // With no client id, no audience can be expected of an ID token, so it goes unused.
  if (text_at(reply, id_member).empty() || client_.id.empty()) {
    Token token = access_token_in(reply, response.asked_at, io.now());
    if (!client_.is_machine && !client_.wants_access_token) {
      // After a refresh, this code leads to a new sign-in.
      fail({.code = Exit::kNeedsPerson,
            .message = "the provider's reply has no ID token",
            .help = "allow the client the scope openid, or pass --oidc-use-access-token"});
    }
    token.identity = account_in(token.bearer());
    return {std::move(token), refresh_token, std::nullopt, proof_};
  }
  const Secret id_token = required_secret(service(), reply, id_member);
  Expected expected{client_.issuer.text, {client_.id}, nonce};
  for (const auto& [name, value] : client_.parameters) {
    if (name == "audience" && id_member == "access_token") {
      expected.audiences.push_back(value);
    }
  }
  const Json keys =
      json_reply(service(), send({.url = endpoint("jwks_uri", io), .repeatable = true}, io));
  const TimePoint end = verify_id_token(id_token, keys, expected, io.now());
  Token token = client_.wants_access_token ? access_token_in(reply, response.asked_at, io.now())
                                           : Token{id_token, end};
  token.identity = account_in(id_token);
  return {std::move(token), refresh_token, text_at(jwt_payload(id_token.reveal()), "sub"), proof_};
}

}  // namespace k8s_auth::oidc
