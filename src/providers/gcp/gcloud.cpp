#include "providers/gcp/gcloud.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "providers/gcp/services.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

constexpr std::string_view kUnnamedAccount = "gcloud's credential";
constexpr std::string_view kCheckGcloud = "check that `gcloud auth print-access-token` works";

bool is_bearer_token(std::string_view text) { return !text.empty() && is_made_of(text, "-._~+/="); }

std::string identity_in(const Json& answer) {
  const Json& properties = member(member(answer, "configuration"), "properties");
  const Json& auth = member(properties, "auth");
  const GcloudChoice choice{.account = text_at(member(properties, "core"), "account"),
                            .impersonated = text_at(auth, "impersonate_service_account"),
                            .uses_file = !text_at(auth, "access_token_file").empty() ||
                                         !text_at(auth, "credential_file_override").empty()};
  const std::string identity = choice.identity();
  return identity.empty() ? std::string{kUnnamedAccount} : identity;
}

Token ask_gcloud(const Program& gcloud, Io& io) {
  const Json answer = run_json_helper(gcloud, io, kCheckGcloud, explain_gcloud);
  const Json& credential = member(answer, "credential");
  const Secret token{text_at(credential, "access_token")};
  const auto expiry = member(credential, "token_expiry").is_null()
                          ? io.now() + kAssumedLife
                          : time_at(credential, "token_expiry");
  if (!is_bearer_token(token.reveal()) || !expiry) {
    fail(
        {.code = Exit::kCredentialFile,
         .message = expiry ? "gcloud printed no usable token" : "gcloud printed no readable expiry",
         .help = std::string{kCheckGcloud}});
  }
  return {.credential = token, .expires_at = *expiry, .identity = identity_in(answer)};
}

// As in gke-gcloud-auth-plugin, it beats every flag.
Source given_token(const Value& given, SettingsReader& settings) {
  const Secret token{std::string{trim(given.text)}};
  if (!is_bearer_token(token.reveal())) {
    settings.reject(kSdkToken, given,
                    {.code = Exit::kInvalid,
                     .message = given.source + " does not hold an access token",
                     .help = "give the token alone, or unset the variable"});
  }
  for (const Setting* choice : {&kGcloudAccount, &kImpersonate}) {
    if (const Value ignored = settings.peek(*choice)) {
      settings.warn(
          {.message = fmt::format("{} is ignored, as {} is set", ignored.source, given.source),
           .origin = ignored.origin});
    }
  }
  return {.identity = {.description = "the token in " + given.source},
          .known_by = KnownBy::kResult,
          .fetch = [token](Io& io) {
            return Token{token, io.now() + kAssumedLife};
          }};
}

// Joined by =, so that no value is taken for an option.
std::string pass_option(Program& gcloud, std::string_view option, const Value& value) {
  if (value) {
    gcloud.arguments.push_back(fmt::format("--{}={}", option, value.text));
  }
  return value.text;
}

}  // namespace

bool asks_for_gcloud(const Settings& settings) {
  return parse_boolean(settings.peek(kGcloud).text).value_or(false);
}

Login gcloud_login(SettingsReader& settings, const Io& io) {
  Login login{.method = std::string{kGcloudMethod}, .costly = true};
  if (const Value given = settings.get(kSdkToken)) {
    login.source = given_token(given, settings);
    return login;
  }
  Program gcloud{.name = "gcloud",
                 .arguments = {"gcloud", "config", "config-helper", "--format=json"},
                 .environment = settings.helper_environment(),
                 .limit = io.deadline.length()};
  pass_option(gcloud, "project", settings.get(kGcloudProject));
  // gcloud impersonates, and not we: the flag must replace its property, and not follow it.
  const GcloudChoice flags{
      .account = pass_option(gcloud, "account", settings.get(kGcloudAccount)),
      .impersonated = pass_option(gcloud, kImpersonate.flag, settings.get(kImpersonate))};
  GcloudForecast forecast = forecast_gcloud(gcloud, flags, settings);
  if (settings.peek(kMinValidity)) {
    gcloud.arguments.emplace_back("--force-auth-refresh");  // its own token may have 5 minutes left
  }

  // The account may have been switched while gcloud was starting.
  login.confirm = [expected = forecast.identity](const Token& token, Io& /*io*/) {
    return token.identity == expected;
  };
  login.source = {
      .identity = {.account = forecast.identity,
                   .description = std::string{forecast.identity.empty() ? kUnnamedAccount : ""}},
      .key = std::move(forecast.key),
      .known_by = forecast.doubt.empty() ? KnownBy::kKey : KnownBy::kResult,
      .fetch = [gcloud](Io& world) { return ask_gcloud(gcloud, world); }};
  login.source.inspect = [gcloud = std::move(gcloud), doubt = forecast.doubt](Source& source) {
    const auto path = find_program(gcloud);
    if (!path) {
      source.hints.push_back({.code = Exit::kCredentialFile,
                              .message = "gcloud is not on the PATH",
                              .help = "install it, or choose another login"});
      return;
    }
    source.facts.push_back({"program", *path});
    if (!doubt.empty()) {
      source.facts.push_back({"not cached", std::string{doubt}});
    }
  };
  return login;
}

}  // namespace k8s_auth::gcp
