#include <fmt/core.h>

#include <algorithm>

#include "doctor/refusal/inquiry.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/providers/common/provider.h"
#include "k8s_auth/util/text.h"

// A remedy changes the token where it can: a changed setting would lock the other users out.
namespace k8s_auth::doctor {
namespace {

// It continues "the token …".
std::string state_of_claim(const Json& claims, const std::string& name) {
  const std::string shown = quote_outside(name);
  if (!claims.contains(name)) {
    return fmt::format("has no `{}`", shown);
  }
  const Json& value = claims[name];
  return value.is_primitive() && !value.is_string() && !value.is_number()
             ? fmt::format("has {} as its `{}`", to_json_text(value), shown)
             : fmt::format("has a JSON {} as its `{}`", value.type_name(), shown);
}

std::string how_to_get_claim(const std::string& name, const Inquiry& inquiry) {
  const Provider* provider = inquiry.evidence.provider;
  const bool is_of_profile = name == "name" || name == "preferred_username" || name == "nickname";
  if (provider != nullptr && provider->command == "oidc" && !inquiry.claims.contains(name) &&
      (is_of_profile || name == "email")) {
    return fmt::format("ask for it with --oidc-extra-scope={}",
                       is_of_profile ? "profile" : "email");
  }
  return fmt::format("have the issuer put `{}` in its tokens, as a string", quote_outside(name));
}

// Ends a remedy that changes the token, for the reader who would rather change the server.
std::string how_to_admit(const std::string& setting, const Inquiry& inquiry) {
  const Provider* provider = inquiry.evidence.provider;
  const Claims claims = jwt_claims(inquiry.evidence.token.reveal()).value_or(Claims{});
  const bool can_generate = provider != nullptr && is_one_of(provider->command, {"jwt", "oidc"}) &&
                            !claims.audiences.empty() && !claims.subject.empty();
  return fmt::format("{}; another value in {} would lock out those who have the present one",
                     can_generate ? ", or run `generate trust --api-server-flags FILE` on this "
                                    "login for a file that lets in its subject too"
                                  : "",
                     setting);
}

Advice wrong_audience(const Objection& objection, const Inquiry& inquiry) {
  const auto given = jwt_claims(inquiry.evidence.token.reveal()).value_or(Claims{}).audiences;
  const std::string wanted = quote_outside(objection.wanted);
  const std::string setting =
      inquiry.has_own_issuer() ? "" : inquiry.setting("oidc-client-id", "issuer.audiences");
  return {fmt::format("the token has {}, and the API server accepts only \"{}\"",
                      given.empty()
                          ? "no audience"
                          : fmt::format("the audience \"{}\"", quote_outside(join(given, ", "))),
                      wanted),
          fmt::format("get a token for the audience \"{}\"{}{}", split(wanted, ',').front(),
                      given.empty() ? "" : inquiry.set_by(given.front()),
                      setting.empty() ? "" : how_to_admit(setting, inquiry))};
}

Advice past_its_end(const Inquiry& inquiry) {
  const auto end = integer_at(inquiry.claims, "exp");
  if (!end) {
    return {"the token has no `exp`, and the API server takes only one that ends",
            "have the issuer put `exp` in its tokens"};
  }
  const std::string when = format_time(from_epoch(*end));
  if (from_epoch(*end) > system_now()) {
    return {fmt::format("the token lasts until {}, which by the API server's clock is past", when),
            "set the clocks of the API server and of this machine right"};
  }
  return {"the token expired at " + when,
          inquiry.evidence.is_stored()
              ? "replace the stored token, or better, log in with a plugin that renews it"
              : "renew the token at its source, and check the issuer's clock"};
}

Advice before_its_start(const Objection& objection, const Inquiry& inquiry) {
  const TimePoint start = from_epoch(integer_at(inquiry.claims, objection.subject).value_or(0));
  return {fmt::format("the token's `{}` is {}, which by the API server's clock is still to come",
                      objection.subject, format_time(start)),
          start > system_now() ? "set the issuer's clock right: this machine's is before that too"
                               : "set the API server's clock right: this machine's is past that"};
}

// The server's JSON library seldom says which member it could not read.
Advice unreadable_member(const Inquiry& inquiry) {
  const auto found = [](const Json& object, const std::string& name, std::string_view type) {
    return Advice{fmt::format("the token {}, which must be {}", state_of_claim(object, name), type),
                  fmt::format("have the issuer write `{}` as {}", name, type)};
  };
  for (const std::string name : {"kid", "alg"}) {
    if (inquiry.header.contains(name) && !member(inquiry.header, name).is_string()) {
      return found(inquiry.header, name, "a string");
    }
  }
  const Json& claims = inquiry.claims;
  for (const std::string name : {"sub", "aud", "nonce", "at_hash"}) {
    const Json& value = member(claims, name);
    const bool may_be_list = name == "aud" && value.is_array();
    if (!value.is_null() &&
        !(may_be_list ? std::ranges::all_of(value, &Json::is_string) : value.is_string())) {
      return found(claims, name, name == "aud" ? "a string or a list of strings" : "a string");
    }
  }
  for (const std::string name : {"exp", "nbf", "iat"}) {
    if (!member(claims, name).is_null() && !integer_at(claims, name)) {
      return found(claims, name, "a number of seconds");
    }
  }
  return {"the API server cannot read the token as a JWT",
          "hand over the token as its issuer wrote it"};
}

// The server's reason has the value only when the token has another.
std::string required_value(const Objection& objection, const Inquiry& inquiry) {
  std::string value = objection.wanted;
  for (const std::string& pair : inquiry.server.settings().values("oidc-required-claim")) {
    if (objection.wanted.empty() && pair.starts_with(objection.subject + "=")) {
      value = pair.substr(objection.subject.size() + 1);
    }
  }
  return value.empty() ? "a certain string there" : in_quotes(value);
}

Advice unmet_requirement(const Objection& objection, const Inquiry& inquiry) {
  const std::string name = quote_outside(objection.subject);
  const Json& value = member(inquiry.claims, objection.subject);
  return {fmt::format("the token {}, and the API server requires {}",
                      value.is_string() ? fmt::format("has \"{}\" as its `{}`",
                                                      quote_outside(value.get<std::string>()), name)
                                        : state_of_claim(inquiry.claims, objection.subject),
                      required_value(objection, inquiry)),
          fmt::format(
              "log in as an identity whose `{}` has that value{}", name,
              how_to_admit(inquiry.setting("oidc-required-claim", "`requiredValue`"), inquiry))};
}

std::string how_to_change_expression(const Objection& objection, const Inquiry& inquiry) {
  const Json& subject = member(inquiry.claims, "sub");
  // A JSON string is a CEL string too, unless it had to be shortened or masked.
  if (const std::string quoted = to_json_text(subject);
      objection.subject == "claimValidationRules" && subject.is_string() &&
      quote_outside(quoted) == quoted) {
    return fmt::format(
        "exempt this subject alone, with `claims.sub == {} || (PRESENT)` around the present "
        "expression",
        quoted);
  }
  return "add a case for this token to that expression, which must give everybody else the same "
         "result as now";
}

Advice failed_expression(const Objection& objection, const Inquiry& inquiry) {
  const std::string where =
      fmt::format("an expression under {} in the authentication file", objection.subject);
  const std::string change = how_to_change_expression(objection, inquiry);
  if (objection.wanted.empty()) {
    return {fmt::format("the token does not pass {}", where),
            "log in as an identity that passes it, or " + change};
  }
  const std::string key = quote_outside(objection.wanted);
  return {fmt::format("the token has no `{}`, which {} reads", key, where),
          fmt::format("have the issuer add `{}`, or {}", key, change)};
}

}  // namespace

Verdict explain_claims(const Objection& objection, const Inquiry& inquiry) {
  using enum Objection::Kind;
  const std::string state = state_of_claim(inquiry.claims, objection.subject);
  switch (objection.kind) {
    case kAudience:
      return wrong_audience(objection, inquiry);
    case kExpired:
      return past_its_end(inquiry);
    case kEarly:
      return before_its_start(objection, inquiry);
    case kMalformed:
      return unreadable_member(inquiry);
    case kRequired:
      return unmet_requirement(objection, inquiry);
    case kExpression:
      return failed_expression(objection, inquiry);
    case kUserName:
      return Advice{
          fmt::format("the token {}, from which the API server takes the user name ({})", state,
                      inquiry.setting("oidc-username-claim", "claimMappings.username")),
          how_to_get_claim(objection.subject, inquiry) +
              "; another claim in that setting would rename everybody who logs in now"};
    case kUid:
      return Advice{fmt::format("the token {}, which claimMappings.uid names in the API server's "
                                "authentication file",
                                state),
                    how_to_get_claim(objection.subject, inquiry)};
    case kUnverified:
      return Advice{fmt::format("the token {}; where the user name is `email`, that must be true",
                                state_of_claim(inquiry.claims, "email_verified")),
                    "verify this account's address at the issuer, so that `email_verified` is the "
                    "JSON value true"};
    case kGroups:
      return Advice{
          fmt::format("the token {}, from which the API server takes the groups ({})", state,
                      inquiry.setting("oidc-groups-claim", "claimMappings.groups")),
          "have the issuer write that claim as a string or a list of strings"};
    case kRemoteGroups:
      return Advice{
          "the token leaves its groups at an address in `_claim_sources`, and the API "
          "server cannot get them there",
          "have the issuer put the groups in the token itself; if there are too many, "
          "only those that the cluster uses"};
    default:
      return {};
  }
}

}  // namespace k8s_auth::doctor
