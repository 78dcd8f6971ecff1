#include "doctor/checks/login_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "doctor/checks/local_checks.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/doctor/checks/expiry.h"
#include "k8s_auth/doctor/checks/traffic.h"
#include "k8s_auth/doctor/checks/variables.h"
#include "k8s_auth/login/diagnosis.h"
#include "k8s_auth/login/near_misses.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::doctor {
namespace {

bool is_common(const Reading& reading) {
  return std::ranges::count(kLoginSettings, reading.name, &Setting::name) > 0 ||
         std::ranges::count(kReportSettings, reading.name, &Setting::name) > 0;
}

// The provider's settings first. A common one that nobody set would only be noise.
std::vector<Reading> readings_to_show(const SettingsReader& settings) {
  std::vector<Reading> shown;
  for (const Reading& reading : settings.readings()) {
    const std::string& origin = reading.value.origin;
    if (!origin.empty() && (origin != "default" || !is_common(reading))) {
      shown.push_back(reading);
    }
  }
  std::ranges::stable_sort(shown, {}, is_common);
  return shown;
}

bool is_flag_alone(const Provider* provider, std::string_view name) {
  return provider != nullptr &&
         std::ranges::any_of(provider->settings, [&](const Setting* setting) {
           return setting->name() == name && setting->variables[0].empty();
         });
}

bool is_emptied(const SettingsReader& settings, std::string_view name) {
  return std::ranges::any_of(settings.readings(), [&](const Reading& reading) {
    return reading.name == name && !reading.value && !reading.value.origin.empty();
  });
}

// What --lint makes of a fault, since it sees neither the pod's variables nor its files. Nothing
// when it is usual for the pod to cure it.
std::optional<Diagnostic> as_the_files_show(Diagnostic fault, Attempt& attempt) {
  if (fault.code != Exit::kMissing) {
    return fault.code == Exit::kCredentialFile ? std::nullopt : std::optional{fault};
  }
  const SettingList known = settings_of(attempt.provider());
  const auto found = std::ranges::find(known, fault.setting, &Setting::name);
  const Setting setting = found == known.end() ? Setting{} : **found;
  if (is_flag_alone(attempt.provider(), fault.setting)) {
    return fault;
  }
  if (attempt.settings().peek(kEnvFile)) {
    return std::nullopt;
  }
  if (setting.per_cluster || is_emptied(attempt.settings(), fault.setting)) {
    return fault;
  }
  // No webhook sets a variable of ours, and only a secret has reason to be kept in the pod.
  if (setting.variables[0].starts_with("ARGOCD_K8S_AUTH_") && setting.kind != Kind::kSecret) {
    fault.notes.emplace_back("the login fails unless the client's own environment sets it");
    return as_warning(std::move(fault));
  }
  return std::nullopt;
}

std::vector<Diagnostic> resolve_faults(Attempt& attempt, const Cluster* cluster, const Plan& plan) {
  try {
    attempt.configure(plan.provider, cluster);
    attempt.resolve();
    return {};
  } catch (const Error& error) {
    return error.faults();
  }
}

// Unlike a login, `doctor` fails on a fault that was tolerated.
void add_settings_warnings(Attempt& attempt, std::vector<Diagnostic>& diagnostics) {
  SettingsReader& settings = attempt.settings();
  const auto more = std::back_inserter(diagnostics);
  std::ranges::move(settings.take_warnings(), more);
  if (const Provider* provider = attempt.provider()) {
    std::ranges::move(misspelt_variables(settings, *provider), more);
    std::ranges::move(exposed_secrets(settings, *provider), more);
  }
  std::ranges::copy(settings.hints(), more);
}

// Only where a setting names the method, since a pod may replace a default or supply a password.
void refuse_sign_in_by_person(const Attempt& attempt, const std::vector<Reading>& readings,
                              std::vector<Diagnostic>& diagnostics) {
  const Login& login = attempt.login();
  const auto choice = std::ranges::find_if(readings, [&](const Reading& reading) {
    return reading.value.text == login.method && !reading.value.source.empty();
  });
  if (login.may_prompt && login.method != "password" && choice != readings.end()) {
    diagnostics.push_back(
        {.code = Exit::kNeedsPerson,
         .message = fmt::format("the login {} needs a person to sign in, so Argo CD cannot use it",
                                login.method),
         .setting = choice->name,
         .origin = choice->value.origin,
         .help = "choose a login for machines"});
  }
}

// False when the credential cannot be used at all.
bool check_credential(Login login, Depth depth, Step& step) {
  try {
    if (const auto inspect = std::exchange(login.source.inspect, nullptr)) {
      inspect(login.source);
    }
  } catch (const Error& error) {
    step.add(error);
    return false;
  }
  step.summary = login.identity().text().empty()
                     ? "only the exchange can tell whose credential this is"
                     : login.identity().text();
  step.facts = login.facts();
  for (Diagnostic& hint : login.hints()) {
    if (depth == Depth::kConnect) {
      step.warn(std::move(hint));  // the provider has the last word
    } else {
      step.diagnostics.push_back(std::move(hint));
    }
  }
  return true;
}

Stage stage_of(const Error& error, const Traffic& traffic) {
  if (!traffic.calls.empty() && traffic.calls.back().failure == error.code()) {
    if (error.code() == Exit::kNetwork) {
      return Stage::kNetwork;
    }
    if (error.code() == Exit::kTls) {
      return Stage::kTls;
    }
  }
  return Stage::kExchange;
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

void describe_token(const Token& token, Examination& result) {
  if (!token.identity.empty()) {
    result.identity = token.identity;
  }
  Step& step = result.steps[Stage::kExchange];
  step.summary = fmt::format("a token{}{}, valid until {}", result.identity.empty() ? "" : " for ",
                             result.identity, format_time(token.expires_at));
  add_claims(token.bearer(), step);
}

}  // namespace

bool check_login(Attempt& attempt, const Cluster* cluster, const Plan& plan, Examination& result) {
  std::vector<Diagnostic> diagnostics = resolve_faults(attempt, cluster, plan);
  const bool resolved = diagnostics.empty();
  SettingsReader& settings = attempt.settings();
  result.settings = readings_to_show(settings);
  result.provider = attempt.provider() != nullptr ? attempt.provider()->command : "";
  if (resolved && plan.depth != Depth::kLint) {  // the pod has a say in both
    result.method = attempt.login().method;
    result.identity = attempt.login().identity().text();
  }

  if (resolved && cluster != nullptr && plan.for_argocd && plan.depth != Depth::kConnect) {
    refuse_sign_in_by_person(attempt, result.settings, diagnostics);
  }
  add_settings_warnings(attempt, diagnostics);
  Step& step = result.steps[Stage::kSettings];
  for (Diagnostic& diagnostic : diagnostics) {
    if (auto finding = plan.depth == Depth::kLint ? as_the_files_show(diagnostic, attempt)
                                                  : std::move(diagnostic)) {
      const bool of_credential = finding->code == Exit::kCredentialFile;
      (of_credential ? result.steps[Stage::kCredential] : step)
          .diagnostics.push_back(*std::move(finding));
    }
  }
  if (step.status() == Status::kPass) {
    step.summary = result.provider + (result.method.empty() ? "" : ", " + result.method);
  }
  if (resolved) {
    note_expiry(attempt.login(), result);
  }
  if (!resolved || plan.depth == Depth::kLint) {
    return resolved;
  }

  if (plan.cache && !settings.is_on(kNoCache)) {
    result.steps[Stage::kCache] = *plan.cache;
  }
  return check_credential(attempt.login(), plan.depth, result.steps[Stage::kCredential]);
}

std::optional<Evidence> check_exchange(Attempt& attempt, SharedExchanges& exchanges,
                                       Examination& result) {
  Traffic traffic;
  Io& io = attempt.io();
  const Transport unwatched = io.transport;
  io.transport = traffic.watch(unwatched, attempt.route());

  std::optional<Evidence> evidence;
  try {
    Token credential;
    Grant grant = attempt.exchange([&](const std::string& key, const auto& run) {
      return credential = exchanges.once(key, traffic, [&] { return timed(run, traffic); });
    });
    result.login_time = traffic.duration;
    const std::string owner = ask_owner(attempt, credential, unwatched, exchanges);
    if (!owner.empty() && attempt.login().hops.empty()) {
      grant.token.identity = owner;
    }
    describe_token(grant.token, result);
    if (attempt.provider()->ask_owner != nullptr) {
      result.steps[Stage::kExchange].facts.push_back(
          {"signed by", owner.empty() ? "not known: the provider could not be asked" : owner});
    }
    evidence.emplace(attempt.evidence());
    evidence->token = grant.token.bearer();
    evidence->principal = owner.empty() ? result.identity : owner;
  } catch (const Error& error) {
    result.steps[stage_of(error, traffic)].add(error);
  }
  io.transport = unwatched;

  for (Diagnostic& warning : attempt.settings().take_warnings()) {
    result.steps[Stage::kExchange].warn(std::move(warning));
  }
  describe_way(traffic, attempt.route(), io.deadline, result);
  check_clock(traffic, result);
  return evidence;
}

}  // namespace k8s_auth::doctor
