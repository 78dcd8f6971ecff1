#include "providers/oidc/prompts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/oidc/inputs.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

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

// `authorize` takes the browser and the sign-in page, and returns the grant to redeem.
template <typename Authorize>
Prompt by_code(SettingsReader& settings, const oauth::Browser& browser, Authorize authorize) {
  const std::string pkce = settings.is_on(kForcePkce) ? "S256" : settings.get(kPkce).text;
  return [browser, pkce, authorize](Session& session, Io& io) {
    const Client& client = session.client();
    oauth::Browser own = browser;
    own.issuer = client.issuer.text;
    own.uses_pkce = pkce == "auto" ? session.offers("code_challenge_methods_supported", "S256", io)
                                   : pkce == "S256";
    const std::string nonce = random_uuid();
    Fields query{{"scope", client.scope}, {"access_type", "offline"}};
    set_fields(query, client.parameters);
    set_fields(query, {{"client_id", client.id}, {"nonce", nonce}});
    const std::string page = with_query(session.endpoint("authorization_endpoint", io), query);
    return session.redeem(authorize(own, page, io), io, nonce);
  };
}

}  // namespace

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
  return [browser = read_opener(settings)](Session& session, Io& io) {
    const Json codes = json_reply(
        service(),
        session.post("device_authorization_endpoint",
                     {{"client_id", session.client().id}, {"scope", session.client().scope}}, io));
    const Fields grant{{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
                       {"device_code", required_secret(service(), codes, "device_code").reveal()}};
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

Prompt by_password(const oauth::Person& person) {
  return [name = person.name, given = person.password](Session& session, Io& io) {
    const Secret password =
        given.empty() ? oauth::ask_person(fmt::format("Password of {}: ", name), Echo::kOff, io)
                      : given;
    session.endpoint("token_endpoint", io);  // a refusal of discovery is not one of the password
    try {
      oauth::Issued issued = session.redeem({{"grant_type", "password"},
                                             {"username", name},
                                             {"password", password.reveal()},
                                             {"scope", session.client().scope}},
                                            io);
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

}  // namespace k8s_auth::oidc
