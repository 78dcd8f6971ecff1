#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "doctor/checks/checks.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Whose a token is, in a form that is equal for two logins of one identity.
struct Holder {
  bool is_refused = false;   // by the cluster
  std::vector<Fact> traits;  // the name first; not yet scrubbed. Empty when nobody could tell
};

struct Trait {
  std::string_view key;
  std::string_view label;
};

// `extra` is left out: it holds the ids of the session and of the credential.
constexpr auto kUserTraits =
    std::to_array<Trait>({{"username", "user"}, {"uid", "uid"}, {"groups", "groups"}});

constexpr auto kClaimTraits = std::to_array<Trait>({{"sub", "subject"},
                                                    {"iss", "issuer"},
                                                    {"aud", "audience"},
                                                    {"oid", "object id"},
                                                    {"email", "e-mail"},
                                                    {"groups", "groups"}});

std::string steady(std::string_view name, const Attempt& attempt) {
  const Provider* provider = attempt.provider();
  return provider != nullptr && provider->steady_name != nullptr ? provider->steady_name(name)
                                                                 : std::string{name};
}

Holder holder_in(const Json& object, std::span<const Trait> traits, const Attempt& attempt) {
  Holder holder;
  for (const auto& [key, label] : traits) {
    std::vector<std::string> values;
    for (const Json& value : member(object, key)) {  // a scalar yields itself
      if (value.is_string()) {
        values.push_back(steady(value.get<std::string>(), attempt));
      }
    }
    std::ranges::sort(values);
    holder.traits.push_back({std::string{label}, join(values, ", ")});
  }
  return holder.traits.front().text.empty() ? Holder{} : holder;
}

// Nothing when the cluster does not answer, or does not say.
std::optional<Holder> holder_by_cluster(const Cluster& cluster, const Secret& token,
                                        const Attempt& attempt, const Plan& plan) {
  Evidence evidence = attempt.evidence();
  evidence.token = token;
  try {
    const Visit visit{cluster, evidence, plan, plan.deadline.renewed()};
    Holder holder = holder_in(visit.user_info(), kUserTraits, attempt);
    return holder.traits.empty() ? std::nullopt : std::optional{holder};
  } catch (const Error& error) {
    log::debug("the cluster did not name a token's user: {}", error.what());
    return error.code() == Exit::kClusterUnauthorized ? std::optional{Holder{.is_refused = true}}
                                                      : std::nullopt;
  }
}

// From a JWT's claims, or else from the provider.
Holder holder_by_token(const Secret& token, Attempt& attempt, const Plan& plan) {
  const auto ask_holder = attempt.provider()->ask_holder;
  if (ask_holder == nullptr) {
    return holder_in(jwt_payload(token.reveal()), kClaimTraits, attempt);
  }
  SettingsReader unjudged = attempt.settings();
  Io io{.transport = attempt.io().transport, .deadline = plan.deadline.renewed()};
  try {
    return holder_in(Json{{"username", ask_holder(unjudged, token, io)}}, kUserTraits, attempt);
  } catch (const Error& error) {
    log::debug("the provider did not name a token's holder: {}", error.what());
    return {};
  }
}

constexpr std::string_view kUs = "this binary";
constexpr std::string_view kBeforeSwitching =
    "before you switch, change the settings until both log in as the same user; "
    "docs/differences.md lists where the plugins differ";

// What our own examination has found on the way from the settings to the cluster's user.
std::vector<Diagnostic> findings_of(const Examination& result, Status status) {
  constexpr auto kOfLogin = std::to_array<std::string_view>(
      {"settings", "credential", "network", "tls", "clock", "exchange", "cluster", "user"});
  std::vector<Diagnostic> found;
  for (const auto& [name, step] : result.steps) {
    for (const Diagnostic& diagnostic : step.diagnostics) {
      if (status_of(diagnostic) == status && std::ranges::count(kOfLogin, name) > 0) {
        found.push_back(diagnostic);
      }
    }
  }
  return found;
}

// People switch plugins on the exit code, so a comparison that could not be made is a failure.
void fail_comparison(std::string_view reason, std::string help, Examination& result) {
  result.is_not_checked = true;
  result.steps["compare"].diagnostics.push_back(
      {.code = Exit::kInvalid,
       .message = fmt::format("the comparison proves nothing: {}", reason),
       .help = std::move(help)});
}

std::string holder_name(const Holder& holder) { return quote_outside(holder.traits.front().text); }

class Comparison {
 public:
  Comparison(const Cluster& cluster, Attempt& attempt, const Plan& plan, Examination& result)
      : cluster_(cluster),
        attempt_(attempt),
        plan_(plan),
        result_(result),
        them_(plan.compared->path()) {}

  void judge(const Secret& ours);

 private:
  [[nodiscard]] bool may_ask_cluster() const;
  [[nodiscard]] bool risks_lockout() const;
  void judge_both(const Secret& ours, const Secret& theirs,
                  const std::optional<Holder>& their_user);
  void judge_holders(const Holder& ours, const Holder& theirs, std::string_view witness);
  void only_theirs(const std::optional<Holder>& their_user);
  void not_theirs(std::string_view how, bool ours_logs_in);
  void blame_settings(Diagnostic& difference) const;
  Step& step() { return result_.steps["compare"]; }

  const Cluster& cluster_;
  Attempt& attempt_;
  const Plan& plan_;
  Examination& result_;
  const std::string& them_;
};

bool Comparison::may_ask_cluster() const {
  const auto has_failed = [&](std::string_view name) {
    return result_.steps.contains(name) && result_.steps.at(name).status() == Status::kFailure;
  };
  return !cluster_.server.empty() && !has_failed("source") && !has_failed("cluster");
}

// We remember a refused password, and the other plugin would send it again for every cluster.
bool Comparison::risks_lockout() const {
  return attempt_.login().guards_lockout &&
         std::ranges::any_of(findings_of(result_, Status::kFailure), is_refusal);
}

void Comparison::judge(const Secret& ours) {
  const ExecStanza& stanza = cluster_.exec.value();
  if (!plan_.compared->serves(stanza)) {
    result_.is_not_checked = true;
    step().warn(
        {.message = fmt::format("not compared: `command` names a plugin other than {}", them_),
         .help = "run doctor again, and give that plugin to --compare"});
    return;
  }
  if (risks_lockout()) {
    fail_comparison("the password was refused, and to send it again could lock the account",
                    "correct the password first", result_);
    return;
  }
  if (const auto names = plan_.compared->withheld(stanza); !names.empty()) {
    fail_comparison(fmt::format("{} ran without {} from `env`", them_, join(names, ", ")),
                    "doctor leaves out variables that could choose which code runs: remove those "
                    "variables, or set them for doctor itself",
                    result_);
  }

  const PluginRun run = plan_.compared->run(cluster_, plan_.deadline.length());
  const bool ours_logs_in =
      !ours.empty() && std::ranges::count(findings_of(result_, Status::kFailure),
                                          Exit::kClusterUnauthorized, &Diagnostic::code) == 0;
  if (run.outcome == PluginRun::Outcome::kCutShort) {
    fail_comparison(fmt::format("{} {}", them_, run.how),
                    "if it ran out of time, raise --timeout: Argo CD's own `aws` repeats a failing "
                    "login for 60 s",
                    result_);
    return;
  }
  if (run.outcome == PluginRun::Outcome::kFailed) {
    not_theirs(run.how, ours_logs_in);
    return;
  }
  const auto their_user =
      may_ask_cluster() ? holder_by_cluster(cluster_, run.token, attempt_, plan_) : std::nullopt;
  if (their_user && their_user->is_refused) {
    not_theirs("prints a token that the cluster refuses", ours_logs_in);
  } else if (ours_logs_in) {
    judge_both(ours, run.token, their_user);
  } else {
    only_theirs(their_user);
  }
}

void Comparison::judge_both(const Secret& ours, const Secret& theirs,
                            const std::optional<Holder>& their_user) {
  const auto our_user =
      their_user ? holder_by_cluster(cluster_, ours, attempt_, plan_) : std::nullopt;
  if (our_user && our_user->is_refused) {
    only_theirs(their_user);
  } else if (our_user && their_user) {
    judge_holders(*our_user, *their_user, "the cluster");
  } else if (ours.reveal() == theirs.reveal()) {
    step().summary = fmt::format("{} prints the same token", them_);
  } else {
    judge_holders(holder_by_token(ours, attempt_, plan_), holder_by_token(theirs, attempt_, plan_),
                  "the tokens, since the cluster did not say");
  }
}

void Comparison::judge_holders(const Holder& ours, const Holder& theirs, std::string_view witness) {
  if (ours.traits.empty() || theirs.traits.empty()) {
    fail_comparison("both plugins print a token, but nothing tells whose tokens they are",
                    "compare where the cluster can be reached, such as in Argo CD's pod", result_);
    return;
  }
  step().facts.push_back({"judged by", std::string{witness}});
  const auto [our, their] =
      std::ranges::mismatch(ours.traits, theirs.traits, {}, &Fact::text, &Fact::text);
  if (our == ours.traits.end()) {
    step().summary = fmt::format("{} also logs in as {}", them_, holder_name(theirs));
    return;
  }
  Diagnostic difference{.code = Exit::kInvalid, .help = std::string{kBeforeSwitching}};
  difference.message =
      our == ours.traits.begin()
          ? fmt::format("{} logs in as {}, but {} as {}", them_, holder_name(theirs), kUs,
                        holder_name(ours))
          : fmt::format(R"(both log in as {}, but {} with the {} "{}", and {} with "{}")",
                        holder_name(ours), them_, their->label, quote_outside(their->text), kUs,
                        quote_outside(our->text));
  blame_settings(difference);
  step().diagnostics.push_back(std::move(difference));
}

// A login warns where it knows that another release reads the settings differently. Otherwise, all
// that we can name is what decided our own identity.
void Comparison::blame_settings(Diagnostic& difference) const {
  for (const Diagnostic& warning : findings_of(result_, Status::kWarning)) {
    difference.notes.push_back("a likely cause: " + warning.message);
    if (difference.setting.empty()) {
      difference.setting = warning.setting;
      difference.origin = warning.origin;
    }
  }
  std::vector<std::string> grounds{result_.method};
  for (const Fact& fact : attempt_.login().source.facts) {
    grounds.push_back(fact.label + " " + fact.text);
  }
  difference.notes.push_back(fmt::format("{}'s login: {}", kUs, join(grounds, ", ")));
  std::vector<std::string> given;
  for (const Reading& reading : result_.settings) {
    if (!reading.value.source.empty()) {
      given.push_back(reading.value.source);
    }
  }
  if (difference.setting.empty() && !given.empty()) {
    difference.notes.push_back("it reads " + join(given, ", "));
  }
}

void Comparison::only_theirs(const std::optional<Holder>& their_user) {
  Diagnostic difference{
      .code = Exit::kClusterUnauthorized,
      .message = their_user ? fmt::format("{} logs in as {}, but {} does not log in", them_,
                                          holder_name(*their_user), kUs)
                            : fmt::format("{} gets a token, but {} does not log in", them_, kUs),
      .help = std::string{kBeforeSwitching}};
  // The last is the one that stopped it: a login tolerates some of those before.
  if (const auto faults = findings_of(result_, Status::kFailure); !faults.empty()) {
    const Diagnostic& cause = faults.back();
    difference.code = cause.code;
    difference.setting = cause.setting;
    difference.origin = cause.origin;
    difference.notes.push_back("the cause: " + cause.message);
  }
  if (difference.setting.empty() && !result_.method.empty()) {
    blame_settings(difference);
  }
  step().diagnostics.push_back(std::move(difference));
}

void Comparison::not_theirs(std::string_view how, bool ours_logs_in) {
  if (ours_logs_in) {
    step().warn(
        {.message = fmt::format("only {} logs in: {} {}", kUs, them_, how),
         .notes = {"its error is not shown, as it may hold secrets; the client's log has it"},
         .help = "check that this identity is meant to reach the cluster: after the "
                 "switch it does, and waiting applications may sync"});
  } else {
    step().warn({.message = fmt::format("neither plugin logs in: {} {}", them_, how),
                 .help = "fix this cluster's login, which fails with or without the switch"});
  }
}

}  // namespace

// Runs the plan's other plugin for the cluster too.
void compare_logins(Trial& trial, Step& /*step*/) {
  if (!trial.plan.compared) {
    return;
  }
  const Cluster& cluster = trial.cluster.value();
  if (cluster.is_template || (cluster.out_of_sight && !cluster.is_in_cluster())) {
    fail_comparison("the file does not show the Secret as Argo CD will get it",
                    "compare in Argo CD's pod, with --in-cluster", trial.result);
  } else if (trial.known.has_login) {
    Comparison{cluster, trial.attempt, trial.plan, trial.result}.judge(trial.bearer());
  }
}

}  // namespace k8s_auth::doctor
