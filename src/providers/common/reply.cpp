#include "k8s_auth/providers/common/reply.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

constexpr Seconds kLongestRetryAfter{60};

std::string first_text(const Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (std::string text = text_at(object, key); !text.empty()) {
      return text;
    }
  }
  return "";
}

bool is_web_page(const Response& response) {
  const std::string start = to_lower(trim(response.body).substr(0, 14));
  return start.starts_with("<!doctype html") || start.starts_with("<html") ||
         (start.starts_with('<') && contains(response.header("content-type"), "html"));
}

// A page's title says what its markup would bury.
std::string page_title(std::string_view page) {
  const std::string lower = to_lower(page);
  const std::size_t start = lower.find("<title>");
  if (start == std::string::npos) {
    return "";
  }
  return std::string{page.substr(start + 7, lower.find('<', start + 7) - start - 7)};
}

// The statuses by which a service judges a request. Any other speaks of the service's own state.
bool is_verdict(int status) {
  return status == 400 || status == 401 || status == 403 || status == 422;
}

// OAuth's, AWS's and Google's words for "not now", which may come with the status of a verdict.
bool names_an_outage(std::string_view code) {
  const std::string lower = to_lower(code);
  return std::ranges::any_of(std::array{"unavailable", "server_error", "internal", "throttl",
                                        "limitexceeded", "exhausted"},
                             [&lower](const char* word) { return contains(lower, word); });
}

void describe_by_status(const Service& service, const Response& response, Diagnostic& fault) {
  const auto say = [&](Exit code, std::string_view what, std::string_view help) {
    fault.code = code;
    fault.message = fmt::format("{} {} (HTTP {})", service.name, what, response.status);
    fault.help = help;
  };
  if (response.status >= 300 && response.status < 400) {
    say(Exit::kProviderDown, "answered with a redirect, which a credential never follows",
        "use the final address; a proxy's sign-in page does this too");
    fault.notes.push_back("it leads to " +
                          quote_outside(printable_url(response.header("location"))));
  } else if (response.status == 407) {
    say(Exit::kNetwork, "was not reached: the proxy wants a password",
        "put it into the proxy's URL");
  } else if (response.status == 429) {
    say(Exit::kProviderDown, "is throttling requests", "wait, and keep the cache on and writable");
  } else if (is_web_page(response)) {
    say(Exit::kProviderDown, "answered with a page of HTML",
        "a proxy or a gateway probably answered in its place: check the address and the proxy "
        "variables");
    fault.reply = page_title(response.body);
  } else if (response.status >= 500 || response.status == 408 ||
             names_an_outage(fault.provider_code)) {
    say(Exit::kProviderDown, "is failing", "try again later, and check the provider's status page");
  } else if (fault.provider_code.empty() && response.status != 401 && response.status != 403) {
    say(Exit::kProviderDown, "gave an answer that is not in its usual format", "check the address");
  } else if (!is_verdict(response.status)) {
    say(Exit::kProviderDown, "is not serving this request",
        "try again later, as it may be starting or under maintenance; if it lasts, check the "
        "address");
  } else {
    say(Exit::kRefused, "refused the request",
        "its reply says why; doctor shows each setting and its origin");
  }
}

}  // namespace

const KnownError* find_known_error(Catalogue catalogue, std::string_view code,
                                   std::string_view message) {
  const std::string lower = to_lower(message);
  for (const KnownError& known : catalogue) {
    if (known.code == code && contains(lower, to_lower(known.clue))) {
      return &known;
    }
  }
  return nullptr;
}

ErrorReply read_error_reply(const Response& response) {
  const Json body = parse_object_or_null(response.body);
  if (body.is_null()) {
    return {.message = response.body};
  }
  if (const Json& nested = member(body, "error"); nested.is_object()) {
    return {.code = first_text(nested, {"status", "code"}), .message = text_at(nested, "message")};
  }
  return {.code = first_text(body, {"error", "code", "Code"}),
          .message = first_text(body, {"error_description", "message", "Message"}),
          .correlation_id = first_text(body, {"correlation_id", "correlationId"})};
}

Diagnostic describe_failure(const Service& service, const Response& response,
                            const ErrorReply& said) {
  Diagnostic fault{
      .provider_code = said.code, .correlation_id = said.correlation_id, .reply = said.message};
  const KnownError* known = find_known_error(service.errors, said.code, said.message);
  // An outage stays an outage, whatever code comes with it.
  const bool is_outage = response.status >= 500 || response.status == 410 || is_transient(response);
  if (known != nullptr && (known->exit == Exit::kProviderDown || !is_outage)) {
    fault.code = known->exit;
    fault.message = fmt::format("{}: {}", service.name, known->cause);
    fault.help = known->remedy;
    fault.topic = known->topic;
  } else {
    describe_by_status(service, response, fault);
    fault.notes.push_back("the request went to " + response.url);
  }
  if (const auto wait = response.retry_after(); wait && fault.code == Exit::kProviderDown) {
    fault.retry_after_seconds =
        static_cast<int>(std::min(std::chrono::ceil<Seconds>(*wait), kLongestRetryAfter).count());
    fault.notes.push_back("it asks for a pause of " + format_duration(*wait) + " (Retry-After)");
  }
  return fault;
}

bool tells_of_maintenance(const Response& response) {
  return response.status == 410 ||
         (response.status == 404 && !parse_object_or_null(response.body).is_null());
}

void fail_nonsense(const Service& service, std::string_view flaw) {
  fail({.code = Exit::kProviderDown,
        .message = fmt::format("{} answered, but its reply {}", service.name, flaw),
        .help = "check that the address is right, and that no proxy answers in its place"});
}

Json json_reply(const Service& service, const Response& response) {
  if (!response.ok()) {
    fail(describe_failure(service, response, service.read_error(response)));
  }
  if (is_web_page(response)) {
    fail_nonsense(service, "is a page of HTML");
  }
  try {
    Json reply = parse_json(response.body, "");
    if (reply.is_object()) {
      return reply;
    }
  } catch (const Error& error) {
    fail_nonsense(service, trim(error.what()));
  }
  fail_nonsense(service, "is not a JSON object");
}

Secret required_secret(const Service& service, const Json& reply, std::string_view key) {
  Secret secret{text_at(reply, key)};
  const std::string& text = secret.reveal();
  if (text.empty()) {
    fail_nonsense(service, fmt::format("has no {} that is a string", key));
  }
  if (std::any_of(text.begin(), text.end(),
                  [](unsigned char byte) { return byte < ' ' || byte > '~'; })) {
    fail_nonsense(service, fmt::format("has characters in {} that no token has", key));
  }
  return secret;
}

std::optional<TimePoint> time_at(const Json& reply, std::string_view key) {
  if (const auto seconds = integer_at(reply, key)) {
    return from_epoch(*seconds);
  }
  std::string text = text_at(reply, key);
  if (text.size() >= 19 && text[2] == '/' && text[5] == '/') {
    text = fmt::format("{}-{}-{}{}", text.substr(6, 4), text.substr(0, 2), text.substr(3, 2),
                       text.substr(10));
  }
  return parse_time(text);
}

Token oauth_token(const Service& service, const Json& reply, TimePoint asked_at) {
  Secret token = required_secret(service, reply, "access_token");
  const auto life = integer_at(reply, "expires_in");
  // Some managed identity services leave `expires_in` at zero, and fill in only `expires_on`.
  const auto stated_end = life.value_or(0) == 0 ? time_at(reply, "expires_on") : std::nullopt;
  const auto expires_at = life && !stated_end ? from_epoch(to_epoch(asked_at) + *life) : stated_end;
  if (!expires_at) {
    fail_nonsense(service, "has no expires_in that is a number");
  }
  if (life && *expires_at <= asked_at) {
    fail_nonsense(service, "holds a token that has expired already");
  }
  return {std::move(token), *expires_at};
}

Token oauth_token(const Service& service, const Response& response) {
  return oauth_token(service, json_reply(service, response), response.asked_at);
}

Json run_json_helper(const Program& program, Io& io, std::string_view remedy,
                     void (*explain)(std::string_view errors, Diagnostic&)) {
  log::debug("running {}", program.name);
  const ProgramResult result = io.run(program, io.deadline);
  Diagnostic fault{.code = Exit::kCredentialFile, .help = std::string{remedy}};
  if (result.status != 0) {
    fault.message = fmt::format("{} failed with exit code {}", program.name, result.status);
    fault.reply = result.errors;
    if (explain != nullptr) {
      explain(result.errors, fault);
    }
    fail(std::move(fault));
  }
  Json output = parse_json(decode_text(result.output), "the output of " + program.name,
                           Exit::kCredentialFile);
  if (!output.is_object()) {
    fault.message = fmt::format("the output of {} is not a JSON object", program.name);
    fail(std::move(fault));
  }
  return output;
}

void inspect_helper(const Program& program, std::string_view doubt, Source& source) {
  const auto path = find_program(program);
  if (!path) {
    source.hints.push_back({.code = Exit::kCredentialFile,
                            .message = program.name + " is not on the PATH",
                            .help = "install it, or choose another login"});
    return;
  }
  source.facts.push_back({"program", *path});
  if (!doubt.empty()) {
    source.facts.push_back({"not cached", std::string{doubt}});
  }
}

}  // namespace k8s_auth
