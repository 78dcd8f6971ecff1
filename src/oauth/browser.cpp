#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/process.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/oauth/redirect_listener.h"

namespace k8s_auth::oauth {
namespace {

// An opener can succeed and show nothing, as it does over SSH.
constexpr Seconds kLinkDelay{15};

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

Fields await_browser(RedirectListener& listener, const Browser& browser, const std::string& url,
                     const Deadline& end) {
  if (open_page(browser.program, url)) {
    if (auto answer = listener.wait(end.within(kLinkDelay))) {
      return *answer;
    }
  }
  log::tell("To sign in, open this link in a browser on this machine: " + url);
  if (auto answer = listener.wait(end)) {
    return *answer;
  }
  fail_unfinished_sign_in(end);
}

}  // namespace

Fields authorize_in_browser(const Browser& browser, const std::string& page,
                            const std::function<void(const Json&)>& refuse, Io& io) {
  RedirectListener listener{browser.port};
  const std::string redirect_uri = fmt::format("http://localhost:{}", listener.port());
  const std::string state = random_uuid();
  const Secret verifier{to_base64url(random_bytes(32))};
  const std::string url =
      with_query(page, {{"response_type", "code"},
                        {"redirect_uri", redirect_uri},
                        {"state", state},
                        {"code_challenge", to_base64url(sha256(verifier.reveal()))},
                        {"code_challenge_method", "S256"}});
  Json answer = Json::object();
  for (const auto& [name, value] : await_browser(listener, browser, url, persons_time(io))) {
    answer[name] = value;
  }
  io.deadline = io.deadline.renewed();
  const Secret code{text_at(answer, "code")};
  if (text_at(answer, "state") != state) {
    fail({.code = Exit::kRefused,
          .message = "the browser's answer belongs to another sign-in: its state differs",
          .help = "close older sign-in pages, and run the command again"});
  }
  if (code.empty()) {
    refuse(answer);
  }
  return {{"grant_type", "authorization_code"},
          {"code", code.reveal()},
          {"code_verifier", verifier.reveal()},
          {"redirect_uri", redirect_uri}};
}

}  // namespace k8s_auth::oauth
