#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "k8s_auth/os/console.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "providers/oidc/grants.h"
#include "providers/oidc/prompts.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

// Many providers issue no refresh token unless they are asked to. The sign-in is then the token
// itself, kept as "until EXPIRY TOKEN", so that the runs that waited for it open no tab of their
// own.
constexpr std::string_view kBareMark = "until ";
constexpr Seconds kShortestUse{10};

Secret as_bare_sign_in(const Token& token) {
  return Secret::with_public_words(
      fmt::format("{}{} {}", kBareMark, to_epoch(token.expires_at), token.bearer().reveal()));
}

// `needed` is how long the token must still live. With none, only a new token will do.
Token token_of_bare_sign_in(std::string_view kept, std::optional<Seconds> needed, TimePoint now) {
  kept.remove_prefix(kBareMark.size());
  const std::size_t space = kept.find(' ');
  const TimePoint end = from_epoch(parse_integer(kept.substr(0, space)).value_or(0));
  if (!needed || end <= now + *needed) {
    fail({.code = Exit::kNeedsPerson,
          .message = "it has no refresh token; --oidc-extra-scope offline_access asks for one"});
  }
  return {Secret{std::string{kept.substr(space + 1)}}, end};
}

void forget_bare_sign_ins(const Secret& token, Io& io) {
  const SignIns sign_ins = io.sign_ins();
  for (const SignIn& sign_in : sign_ins.list()) {
    const std::string& kept = sign_in.refresh_token.reveal();
    if (kept.starts_with(kBareMark) && kept.ends_with(" " + token.reveal())) {
      sign_ins.forget(sign_in);
    }
  }
}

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
    oauth::Issued issued = prompt(*session, io);
    if (issued.refresh_token.empty() && !has_password) {
      issued.refresh_token = as_bare_sign_in(issued.token);
    }
    return issued;
  };
  const auto renew = [session, needed = read_needed_life(settings)](const Fields& fields, Io& io) {
    const std::string& kept =
        std::ranges::find(fields, "refresh_token", &Fields::value_type::first)->second;
    return kept.starts_with(kBareMark)
               ? oauth::Issued{token_of_bare_sign_in(kept, needed, io.now())}
               : session->redeem(fields, io);
  };
  const Client& client = session->client();
  Login login = oauth::person_login(client.login(grant), {realm_of(client), renew, ends_sign_in},
                                    person, !settings.is_on(kNoCache));
  login.guards_lockout = has_password;
  login.spares_person = !has_password;
  login.disown = forget_bare_sign_ins;
  login.expects_person = !has_password && expects_person(settings);
  return login;
}

}  // namespace k8s_auth::oidc
