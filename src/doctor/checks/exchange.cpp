#include <fmt/core.h>

#include <utility>

#include "doctor/checks/checks.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/login/diagnosis.h"

namespace k8s_auth::doctor {
namespace {

std::string_view step_of(const Error& error, const Traffic& traffic) {
  if (!traffic.calls.empty() && traffic.calls.back().failure == error.code()) {
    if (error.code() == Exit::kNetwork) {
      return "network";
    }
    if (error.code() == Exit::kTls) {
      return "tls";
    }
  }
  return "exchange";
}

// Empty when the provider cannot be asked. It throws if the provider refuses the credential.
std::string ask_owner(Attempt& attempt, const Token& credential, const Transport& transport,
                      SharedExchanges& exchanges) {
  if (attempt.provider()->ask_owner == nullptr) {
    return "";
  }
  SettingsReader unjudged = attempt.settings();  // the login did not need what this reads
  Source question = attempt.provider()->ask_owner(unjudged, credential);
  extend(question.key, attempt.route().parts());
  // A silent provider must leave the cluster its time.
  const Deadline& whole = attempt.io().deadline;
  Io io{.transport = transport, .deadline = whole.within(whole.remaining() / 4)};
  Traffic unwatched;
  try {
    return exchanges.once(spell_key(question.key), unwatched, [&] { return question.fetch(io); })
        .identity;
  } catch (Error& error) {
    add_as_notes(attempt.login().hints(), error.first());
    diagnose(kFailedLogin, attempt.evidence(), error.first());
    throw;
  }
}

// The time goes with the traffic, so clusters that share an exchange report the same.
Token timed(const std::function<Token()>& exchange, Traffic& traffic) {
  const auto start = std::chrono::steady_clock::now();
  Token token = exchange();
  traffic.duration = std::chrono::ceil<Milliseconds>(std::chrono::steady_clock::now() - start);
  return token;
}

}  // namespace

SharedExchanges::Outcome& SharedExchanges::outcome_of(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  return outcomes_[key];
}

Token SharedExchanges::once(const std::string& key, Traffic& traffic,
                            const std::function<Token()>& exchange) {
  if (key.empty()) {
    return exchange();
  }
  Outcome& outcome = outcome_of(key);
  const std::scoped_lock lock{outcome.turn};
  if (outcome.settled) {
    traffic = outcome.traffic;
  } else {
    try {
      outcome.token = exchange();
    } catch (const Error& error) {
      outcome.failure = error;
    }
    outcome.traffic = traffic;
    outcome.settled = true;
  }
  if (outcome.failure) {
    throw Error{*outcome.failure};
  }
  return outcome.token;
}

// The exchange, past the cache. A failure goes to the step that it tells of.
void log_in(Trial& trial, Step& /*step*/) {
  Attempt& attempt = trial.attempt;
  Traffic& traffic = trial.traffic;
  Io& io = attempt.io();
  const Transport unwatched = io.transport;
  io.transport = traffic.watch(unwatched, attempt.route());
  try {
    Token credential;
    const Grant grant = attempt.exchange([&](const std::string& key, const auto& run) {
      return credential = trial.exchanges.once(key, traffic, [&] { return timed(run, traffic); });
    });
    trial.result.login_time = traffic.duration;
    trial.owner = ask_owner(attempt, credential, unwatched, trial.exchanges);
    trial.token = grant.token;
  } catch (const Error& error) {
    trial.result.steps[step_of(error, traffic)].add(error);
    trial.result.unchecked = kAfterFailure;
  }
  io.transport = unwatched;
}

void describe_token(Trial& trial, Step& step) {
  Attempt& attempt = trial.attempt;
  for (Diagnostic& warning : attempt.settings().take_warnings()) {
    step.warn(std::move(warning));
  }
  if (!trial.token) {
    return;
  }
  const std::string& owner = trial.owner;
  std::string& identity = trial.result.identity;
  if (!owner.empty() && attempt.login().hops.empty()) {
    identity = owner;
  } else if (!trial.token->identity.empty()) {
    identity = trial.token->identity;
  }
  step.summary = fmt::format("a token{}{}, valid until {}", identity.empty() ? "" : " for ",
                             identity, format_time(trial.token->expires_at));
  add_claims(trial.bearer(), step);
  if (attempt.provider()->ask_owner != nullptr) {
    step.facts.push_back(
        {"signed by", owner.empty() ? "not known: the provider could not be asked" : owner});
  }
  Evidence& evidence = trial.evidence.emplace(attempt.evidence());
  evidence.token = trial.bearer();
  evidence.principal = owner.empty() ? identity : owner;
  trial.known.has_credential = true;
}

}  // namespace k8s_auth::doctor
