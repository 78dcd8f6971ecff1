#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "oauth/redirect_listener.h"

namespace k8s_auth::oauth {
namespace {

// An opener can succeed and show nothing, as it does over SSH.
constexpr Seconds kLinkDelay{15};

// One request for a code, and the secrets that tie the code to it.
class CodeRequest {
 public:
  CodeRequest(const Browser& browser, std::string redirect_uri)
      : redirect_uri_(std::move(redirect_uri)),
        verifier_(browser.uses_pkce ? to_base64url(random_bytes(32)) : "") {}

  [[nodiscard]] const std::string& state() const { return state_; }

  [[nodiscard]] std::string link(const std::string& page) const {
    Fields query{{"response_type", "code"}, {"redirect_uri", redirect_uri_}, {"state", state_}};
    if (!verifier_.empty()) {
      query.emplace_back("code_challenge", to_base64url(sha256(verifier_.reveal())));
      query.emplace_back("code_challenge_method", "S256");
    }
    return with_query(page, query);
  }

  [[nodiscard]] Fields grant(const Secret& code) const {
    Fields fields{{"grant_type", "authorization_code"},
                  {"code", code.reveal()},
                  {"redirect_uri", redirect_uri_}};
    if (!verifier_.empty()) {
      fields.emplace_back("code_verifier", verifier_.reveal());
    }
    return fields;
  }

 private:
  std::string redirect_uri_;
  std::string state_ = random_uuid();
  Secret verifier_;
};

Fields await_browser(RedirectListener& listener, const Browser& browser, const std::string& url,
                     const Deadline& end) {
  if (open_page(browser, url)) {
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

[[noreturn]] void fail_other_sign_in(std::string_view field) {
  fail({.code = Exit::kRefused,
        .message =
            fmt::format("the browser's answer belongs to another sign-in: its {} differs", field),
        .help = "close older sign-in pages, and run the command again"});
}

}  // namespace

// It gets our own environment: a cluster's could name a program through xdg-open's variables.
bool open_page(const Browser& browser, const std::string& url) {
  Program opener;
  const Layer process = process_layer();
  for (const Assignment& variable : process.assignments) {
    opener.environment.push_back(variable.name + "=" + variable.value);
  }
  std::vector<std::string> names = system_link_openers();
  names.insert(names.begin(), browser.program);
  return !browser.only_shows_link && std::ranges::any_of(names, [&](const std::string& name) {
    opener.name = name;
    opener.arguments = {name, url};
    return !name.empty() && launch_program(opener);
  });
}

Fields authorize_in_browser(const Browser& browser, const std::string& page,
                            const std::function<void(const Json&)>& refuse, Io& io) {
  RedirectListener listener{browser};
  const CodeRequest request{
      browser, browser.redirect_uri.empty()
                   ? fmt::format("http://{}:{}", browser.redirect_host, listener.port())
                   : browser.redirect_uri};
  const Deadline end{io.clock(), std::min(persons_time(io).length(), browser.patience)};
  Json answer = Json::object();
  for (const auto& [name, value] : await_browser(listener, browser, request.link(page), end)) {
    answer[name] = value;
  }
  io.deadline = io.deadline.renewed();
  const Secret code{text_at(answer, "code")};
  if (text_at(answer, "state") != request.state()) {
    fail_other_sign_in("state");
  }
  if (!browser.issuer.empty() && answer.contains("iss") &&
      text_at(answer, "iss") != browser.issuer) {
    fail_other_sign_in("issuer");
  }
  if (code.empty()) {
    refuse(answer);
  }
  return request.grant(code);
}

Fields authorize_by_keyboard(const Browser& browser, const std::string& page, Io& io) {
  const CodeRequest request{browser, browser.redirect_uri};
  log::tell("To sign in, open this link in a browser: " + request.link(page));
  const Secret typed = ask_person("The code that it shows: ", Echo::kOn, io);
  return request.grant(Secret{std::string{trim(typed.reveal())}});
}

}  // namespace k8s_auth::oauth
