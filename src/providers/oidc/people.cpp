#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "k8s_auth/os/console.h"
#include "k8s_auth/settings/common.h"
#include "providers/oidc/grants.h"
#include "providers/oidc/prompts.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

constexpr Seconds kShortestUse{10};

bool ends_sign_in(const Diagnostic& refusal) {
  return refusal.provider_code == "invalid_grant" || refusal.code == Exit::kNeedsPerson;
}

// Parameters such as login_hint choose the account, and scopes the token's claims.
std::string realm_of(const Client& client) {
  return fmt::format("{} client {} scope {}{}{}{}", client.issuer.text, client.id, client.scope,
                     client.parameters.empty() ? "" : " with ", encode_form(client.parameters),
                     client.wants_access_token ? " (access token)" : "");
}

// kubectl reports no terminal when its input is piped, and int128's kubeconfigs tell it to report
// none at all. So a person is expected, except in a pod and where we only stand in for the client.
bool expects_person(const Settings& settings) {
  return std::ranges::none_of(settings.layers(), &Layer::from_cluster) &&
         (settings.process_variable("KUBERNETES_SERVICE_HOST").empty() || is_terminal(kStderr));
}

Prompt read_prompt(SettingsReader& settings, const std::string& grant, oauth::Person& person) {
  if (grant == "password") {
    person.name = settings.require(kUsername).text;
    person.password = Secret{settings.get(kPassword).text};
    return by_password(person);
  }
  if (grant == "device-code") {
    return by_device(settings);
  }
  return grant == "authcode-keyboard" ? by_keyboard(settings) : by_browser(settings);
}

// How long a kept token must still live. Nothing when only a new one will do.
std::optional<Seconds> read_needed_life(SettingsReader& settings) {
  const auto asked = std::chrono::ceil<Seconds>(settings.duration(kMinValidity));
  const Seconds margin = asked > Seconds{0} ? Seconds{60} : kShortestUse;
  return settings.is_on(kForceRefresh) ? std::nullopt : std::optional{asked + margin};
}

}  // namespace

Login sign_in(SettingsReader& settings, const std::string& grant) {
  const auto session = std::make_shared<Session>(read_client(settings, grant));
  oauth::Person person;
  const Prompt prompt = read_prompt(settings, grant, person);
  const bool has_password = !person.password.empty();
  person.sign_in = [session, prompt, has_password](Io& io) {
    if (!io.person_present && !has_password) {
      fail({.code = Exit::kNeedsPerson,
            .message = "this login needs a person to sign in, and nobody is there",
            .help = "sign in once from a terminal; for Argo CD, use --grant-type "
                    "client-credentials or token-exchange"});
    }
    return prompt(*session, io);
  };
  const auto redeem = [session](const Fields& grant_fields, Io& io) {
    return session->redeem(grant_fields, io);
  };
  // Many providers issue no refresh token unless they are asked to. The token itself is then kept,
  // so that the runs that waited for it open no tab of their own.
  const auto check_session = [needed = read_needed_life(settings)](const Token& kept, Io& io) {
    if (!needed || kept.expires_at <= io.now() + *needed) {
      fail({.code = Exit::kNeedsPerson,
            .message = "it has no refresh token; --oidc-extra-scope offline_access asks for one"});
    }
  };
  const Client& client = session->client();
  Login login = oauth::person_login(client.login(grant),
                                    {realm_of(client), redeem, ends_sign_in, check_session}, person,
                                    !settings.is_on(kNoCache));
  login.guards_lockout = has_password;
  login.spares_person = !has_password;
  login.expects_person = !has_password && expects_person(settings);
  return login;
}

}  // namespace k8s_auth::oidc
