#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/azure/methods.h"
#include "k8s_auth/azure/person.h"
#include "k8s_auth/azure/pop.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/process.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/http/redirect_listener.h"

namespace k8s_auth::azure {
namespace {

// An opener can succeed and show nothing, as it does over SSH.
constexpr Seconds kLinkDelay{15};

struct BrowserOptions {
  std::string program;
  std::string hint;
  std::uint16_t port = 0;
};

// It gets our own environment: a cluster's could name a program through xdg-open's variables.
bool open_page(const std::string& preferred, const std::string& url) {
  Program opener;
  const Layer process = process_layer();
  for (const Assignment& variable : process.assignments) {
    opener.environment.push_back(variable.name + "=" + variable.value);
  }
  const std::array<std::string, 5> names{preferred, "xdg-open", "x-www-browser", "www-browser",
                                         "wslview"};
  return std::ranges::any_of(names, [&](const std::string& name) {
    opener.name = name;
    opener.arguments = {name, url};
    return !name.empty() && launch_program(opener);
  });
}

Fields await_browser(RedirectListener& listener, const BrowserOptions& options,
                     const std::string& url, Milliseconds patience) {
  const Deadline end{patience};
  if (open_page(options.program, url)) {
    if (auto answer = listener.wait(end.within(kLinkDelay))) {
      return *answer;
    }
  }
  log::tell("To sign in, open this link in a browser on this machine: " + url);
  if (auto answer = listener.wait(end)) {
    return *answer;
  }
  fail_unfinished_sign_in(patience);
}

Secret authorization_code(const Client& client, const Fields& answer, const std::string& state) {
  Json reply = Json::object();
  for (const auto& [name, value] : answer) {
    reply[name] = value;
  }
  Secret code{text_at(reply, "code")};
  if (text_at(reply, "state") != state) {
    fail({.code = Exit::kRefused,
          .message = "the browser's answer belongs to another sign-in: its state differs",
          .help = "close older sign-in pages, and run the command again"});
  }
  if (code.empty()) {
    // The browser relays the same fields that the token endpoint refuses with.
    checked_reply(client,
                  {.status = 400, .body = to_json_text(reply), .url = client.url("authorize")});
  }
  return code;
}

Issued sign_in_by_browser(const Client& client, const BrowserOptions& options, Io& io,
                          Milliseconds patience) {
  RedirectListener listener{options.port};
  const std::string redirect_uri = fmt::format("http://localhost:{}", listener.port());
  const std::string state = random_uuid();
  const Secret verifier{to_base64url(random_bytes(32))};
  Fields query = client.fields();
  query.insert(query.end(), {{"response_type", "code"},
                             {"response_mode", "form_post"},
                             {"redirect_uri", redirect_uri},
                             {"state", state},
                             {"prompt", "select_account"},
                             {"code_challenge", to_base64url(sha256(verifier.reveal()))},
                             {"code_challenge_method", "S256"}});
  if (!options.hint.empty()) {
    query.emplace_back("login_hint", options.hint);
  }
  const Fields answer =
      await_browser(listener, options, with_query(client.url("authorize"), query), patience);
  io.deadline = io.deadline.renewed();
  return redeem(client, client.url("token"),
                {{"grant_type", "authorization_code"},
                 {"code", authorization_code(client, answer, state).reveal()},
                 {"code_verifier", verifier.reveal()},
                 {"redirect_uri", redirect_uri}},
                io);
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
  const BrowserOptions options{.program = settings.get(kBrowser).text,
                               .hint = read_account_hint(settings),
                               .port = read_port(settings)};
  return prompting_login(inputs, client, [client, options](Io& io, Milliseconds patience) {
    return sign_in_by_browser(client, options, io, patience);
  });
}

}  // namespace k8s_auth::azure
