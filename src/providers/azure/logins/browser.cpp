#include "k8s_auth/data/json.h"
#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/logins/person.h"
#include "providers/azure/pop.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

Issued sign_in_by_browser(const Client& client, const oauth::Browser& browser,
                          const std::string& hint, Io& io) {
  Fields query = client.fields();
  query.insert(query.end(), {{"response_mode", "form_post"}, {"prompt", "select_account"}});
  if (!hint.empty()) {
    query.emplace_back("login_hint", hint);
  }
  const std::string page = client.url("authorize");
  const auto refuse = [&](const Json& answer) {
    checked_reply(client, {.status = 400, .body = to_json_text(answer), .url = page});
  };
  return redeem(client, client.url("token"),
                oauth::authorize_in_browser(browser, with_query(page, query), refuse, io), io);
}

// Zero for any free port, which kubelogin too takes when it finds none in the URL.
std::uint16_t read_port(SettingsReader& settings) {
  const Value given = settings.observe(kRedirectUrl);
  const auto url = parse_url(given.text);
  if (given && !url) {
    settings.warn({.message = "--redirect-url is not a URL, so a free port is used",
                   .setting = std::string{kRedirectUrl.name()},
                   .origin = given.origin,
                   .help = "write it in full, as in http://localhost:8400"});
  }
  return static_cast<std::uint16_t>(url ? parse_integer(url->port).value_or(0) : 0);
}

}  // namespace

Login browser(const Inputs& inputs) {
  SettingsReader& settings = inputs.settings;
  Client client = read_person_client(inputs);
  client.pop_cluster = read_pop_cluster(inputs);
  const oauth::Browser opener{.program = settings.get(kBrowser).text, .port = read_port(settings)};
  return prompting_login(inputs, client,
                         [client, opener, hint = read_account_hint(settings)](Io& io) {
                           return sign_in_by_browser(client, opener, hint, io);
                         });
}

}  // namespace k8s_auth::azure
