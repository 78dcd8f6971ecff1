#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/oidc/grants.h"
#include "providers/oidc/inputs.h"
#include "providers/oidc/session.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

// A way to ask a person. Each reads its settings at once, and asks only when it is called.
using Prompt = std::function<oauth::Issued(Session&, Io&)>;

constexpr long kPasswordHoldSeconds = 60;

// Providers refuse a password in many ways, some with no code at all.
bool may_blame_password(const Diagnostic& fault) {
  constexpr std::array kAboutTheClient{"invalid_client", "unauthorized_client",
                                       "unsupported_grant_type", "invalid_scope", "invalid_target"};
  return is_refusal(fault) && std::ranges::count(kAboutTheClient, fault.provider_code) == 0;
}

oauth::Browser read_opener(SettingsReader& settings) {
  return {.program = settings.get(kBrowser).text, .only_shows_link = settings.is_on(kSkipBrowser)};
}

std::vector<std::uint16_t> read_ports(SettingsReader& settings) {
  std::vector<std::uint16_t> ports;
  for (const std::string& address : read_list(settings, kListenAddress)) {
    const std::size_t colon = address.rfind(':');
    const std::string host = address.substr(0, colon);
    const std::int64_t port = parse_integer(address.substr(colon + 1)).value_or(-1);
    if (colon == std::string::npos || port < 0 || port > UINT16_MAX) {
      settings.reject(kListenAddress, settings.peek(kListenAddress),
                      {.code = Exit::kInvalid,
                       .message = "--listen-address must be HOST:PORT",
                       .help = "for example, 127.0.0.1:8000"});
    } else if (host != "127.0.0.1" && host != "localhost" && host != "[::1]") {
      refuse(settings, kListenAddress, "the browser's answer is accepted only from this machine",
             "give 127.0.0.1:PORT; in a container, use --grant-type device-code", address);
    }
    ports.push_back(static_cast<std::uint16_t>(port));
  }
  return ports;
}

// Without this, a browser that is signed in at the provider would come straight back.
void ask_for_account(Session& session, Fields& query, Io& io) {
  // Every provider has to know `login`, but Google documents only `select_account`.
  const bool has_chooser = session.offers("prompt_values_supported", "select_account", io) ||
                           session.client().issuer.text == "https://accounts.google.com";
  std::vector<std::string> prompts{has_chooser ? "select_account" : "login"};
  if (const auto given = std::ranges::find(query, "prompt", &Fields::value_type::first);
      given != query.end()) {
    for (const std::string_view prompt : split(given->second, ' ')) {
      if (!prompt.empty() && prompt != "none" && prompt != prompts.front()) {
        prompts.emplace_back(prompt);
      }
    }
  }
  set_fields(query, {{"prompt", join(prompts, " ")}});
}

constexpr std::string_view kPkceMethods = "code_challenge_methods_supported";

std::string read_pkce_method(SettingsReader& settings) {
  return settings.is_on(kForcePkce) ? "S256" : settings.get(kPkce).text;
}

// Nothing when `ask` gets `invalid_request` and `is_guess`: discovery does not tell whether a
// provider refuses PKCE, or a client must use it.
template <typename Ask>
auto unless_wrongly_guessed(bool is_guess, const Ask& ask) -> std::optional<decltype(ask())> {
  try {
    return ask();
  } catch (Error& error) {
    if (!is_guess || !is_refusal(error.first()) ||
        error.first().provider_code != "invalid_request") {
      throw;
    }
  }
  return std::nullopt;
}

// `authorize` takes the browser and the sign-in page, and returns the grant to redeem.
template <typename Authorize>
Prompt by_code(SettingsReader& settings, const oauth::Browser& browser, Authorize authorize) {
  return [browser, pkce = read_pkce_method(settings), authorize](Session& session, Io& io) {
    const Client& client = session.client();
    // Entra has PKCE and lists no method. Nor does Glewlwyd list one when it refuses PKCE.
    const bool is_guess = pkce == "auto" && !session.lists(kPkceMethods, io);
    oauth::Browser own = browser;
    own.issuer = client.issuer.text;
    own.uses_pkce =
        pkce == "auto" ? is_guess || session.offers(kPkceMethods, "S256", io) : pkce == "S256";
    const std::string nonce = random_uuid();
    Fields query =
        client.form({{"access_type", "offline"}}, {{"client_id", client.id}, {"nonce", nonce}});
    if (io.signing_in == SigningIn::kAfresh) {
      ask_for_account(session, query, io);
    }
    const std::string page = with_query(session.endpoint("authorization_endpoint", io), query);
    auto grant = unless_wrongly_guessed(is_guess, [&] { return authorize(own, page, io); });
    if (!grant) {
      log::tell("The provider offers no PKCE, and refused the request. Asking again without PKCE.");
      own.uses_pkce = false;
      grant = authorize(own, page, io);
    }
    return session.redeem(*grant, io, nonce);
  };
}

Prompt by_browser(SettingsReader& settings) {
  for (const Setting* flag : {&kListenerCertificate, &kListenerKey}) {
    if (settings.peek(*flag)) {
      refuse(settings, *flag, "the browser's answer is taken over plain HTTP, on loopback",
             "register http://localhost:8000 as the redirect, or use --grant-type device-code");
    }
  }
  oauth::Browser browser = read_opener(settings);
  if (const auto ports = read_ports(settings); !ports.empty()) {
    browser.port = ports.front();
    browser.spare_ports = {ports.begin() + 1, ports.end()};
  }
  browser.port_flag = "--listen-address";
  browser.redirect_host = settings.get(kRedirectHost).text;
  browser.redirect_uri = settings.get(kRedirectUrl).text;
  browser.last_page = settings.get(kLastPage).text;
  browser.patience = Seconds{std::clamp<std::int64_t>(
      parse_integer(settings.get(kPatience).text).value_or(0), 1, INT32_MAX)};
  return by_code(settings, browser, [](const oauth::Browser& own, const std::string& page, Io& io) {
    const auto refuse_answer = [&](const Json& answer) {
      json_reply(service(),
                 {.status = 400, .body = to_json_text(answer), .url = printable_url(page)});
    };
    return oauth::authorize_in_browser(own, page, refuse_answer, io);
  });
}

Prompt by_keyboard(SettingsReader& settings) {
  const Value redirect = settings.get(kRedirectUrl);
  return by_code(settings, {.redirect_uri = redirect ? redirect.text : "urn:ietf:wg:oauth:2.0:oob"},
                 oauth::authorize_by_keyboard);
}

Prompt by_device(SettingsReader& settings) {
  return [browser = read_opener(settings), method = read_pkce_method(settings)](Session& session,
                                                                                Io& io) {
    // RFC 8628 has no PKCE, but Keycloak can require it.
    oauth::Pkce pkce{method == "S256"};
    const auto ask = [&] {
      return json_reply(service(), session.post("device_authorization_endpoint",
                                                session.client().form({}, pkce.challenge), io));
    };
    const auto first =
        unless_wrongly_guessed(method == "auto" && session.offers(kPkceMethods, "S256", io), ask);
    if (!first) {
      pkce = oauth::Pkce{true};
    }
    const Json codes = first ? *first : ask();
    Fields grant{{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
                 {"device_code", required_secret(service(), codes, "device_code").reveal()}};
    set_fields(grant, pkce.verifier);
    for (const char* name : {"verification_uri_complete", "verification_uri", "verification_url"}) {
      if (const std::string page = text_at(codes, name); check_https_url(page).empty()) {
        oauth::open_page(browser, page);
        break;
      }
    }
    return oauth::sign_in_by_device(
        service(), codes, [&] { return session.post("token_endpoint", grant, io); },
        [&](const Response& response) { return session.read(response, "", io); }, io);
  };
}

// With no password in `person`, one is asked for.
Prompt by_password(const oauth::Person& person) {
  return [name = person.name, given = person.password](Session& session, Io& io) {
    const Secret password =
        given.empty() ? oauth::ask_person(fmt::format("Password of {}: ", name), Echo::kOff, io)
                      : given;
    session.endpoint("token_endpoint", io);  // a refusal of discovery is not one of the password
    try {
      const Fields grant{
          {"grant_type", "password"}, {"username", name}, {"password", password.reveal()}};
      oauth::Issued issued = session.redeem(session.client().form({}, grant), io);
      issued.token.identity = name;
      return issued;
    } catch (Error& error) {
      if (Diagnostic& fault = error.first(); !given.empty() && may_blame_password(fault)) {
        fault.retry_after_seconds = kPasswordHoldSeconds;
        fault.notes.push_back(fmt::format(
            "repeated failures may lock the account, so this password is not sent again for {} s",
            kPasswordHoldSeconds));
      }
      throw;
    }
  };
}

constexpr Seconds kShortestUse{10};

// A refresh that only lacks an ID token, as Glewlwyd's do, leaves something for `logout` to revoke.
bool ends_sign_in(const Diagnostic& refusal) {
  return is_one_of(refusal.provider_code, {"invalid_grant", "login_required", "consent_required"});
}

// Google refuses the scope, and gives a refresh token only along with its consent page.
std::string_view way_to_refresh_token(Session& session, Io& io) {
  const bool is_asked =
      std::ranges::count(split(session.client().scope, ' '), "offline_access") > 0;
  return !is_asked && session.offers("scopes_supported", "offline_access", io)
             ? "--oidc-extra-scope offline_access asks for one"
             : "--oidc-auth-request-extra-params prompt=consent may get one";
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
         (!settings.in_pod() || is_terminal(kStderr));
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
      oauth::fail_for_nobody("--grant-type client-credentials or token-exchange");
    }
    return prompt(*session, io);
  };
  const auto redeem = [session](const Fields& grant_fields, Io& io) {
    return session->redeem(grant_fields, io);
  };
  // Many providers issue no refresh token unless they are asked to. The token itself is then kept,
  // so that the runs that waited for it open no tab of their own.
  const auto check_session = [session, needed = read_needed_life(settings)](const Token& kept,
                                                                            Io& io) {
    if (!needed || kept.expires_at <= io.now() + *needed) {
      fail({.code = Exit::kNeedsPerson,
            .message =
                fmt::format("it has no refresh token; {}", way_to_refresh_token(*session, io))});
    }
  };
  const Client& client = session->client();
  Login login =
      oauth::person_login(client.login(grant),
                          {.realm = realm_of(client),
                           .redeem = redeem,
                           .ends_sign_in = ends_sign_in,
                           .check_session = check_session,
                           .resume = [session](const SignIn& kept) { session->resume(kept); },
                           .checks_subject = true},
                          person, !settings.is_on(kNoCache));
  login.guards_lockout = has_password;
  login.expects_person = !has_password && expects_person(settings);
  login.keeper.revoke = [session](const SignIn& kept, Io& io) {
    return session->revoke(kept.refresh_token, io);
  };
  return login;
}

// The realm names the issuer and the client, as `realm_of` wrote them.
bool revoke_as_public_client(const SignIn& kept, Io& io) {
  constexpr std::string_view kBeforeId = " client ";
  const std::size_t issuer_end = kept.realm.find(kBeforeId);
  const std::size_t id_end = kept.realm.find(" scope ", issuer_end + kBeforeId.size());
  const std::string issuer = kept.realm.substr(0, issuer_end);
  if (issuer_end == std::string::npos || !check_issuer(issuer).empty()) {
    return false;
  }
  const std::string id = kept.realm.substr(0, id_end).substr(issuer_end + kBeforeId.size());
  return Session{Client{.issuer = {issuer}, .id = id}}.revoke(kept.refresh_token, io);
}

}  // namespace k8s_auth::oidc
