#include "k8s_auth/login/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/log/log.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"
#include "login/observations/observations.h"

namespace k8s_auth {
namespace {

// `doctor` warns of these by itself. They are only a guess, since a variable may be another
// program's.
Verdict misspelt_variable(const Evidence& evidence) {
  if (evidence.provider == nullptr || !evidence.may_be_another_identity()) {
    return {};
  }
  Diagnostic noted;
  add_as_notes(misspelt_variables(evidence.settings, *evidence.provider), noted);
  return Advice{.notes = std::move(noted.notes)};
}

Verdict mount_for_file(const Evidence& evidence) {
  const std::vector<Reading>& readings = evidence.settings.readings();
  const auto path = std::ranges::find(readings, evidence.fault.setting, &Reading::name);
  if (evidence.fault.topic != Topic::kFolder || path == readings.end()) {
    return {};
  }
  std::vector<std::string> names = evidence.settings.files().list_folder(path->value.text);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  if (names.empty()) {
    return {};
  }
  return Advice{"the folder holds " + quote_outside(join(names, ", ")),
                "add the file's name to the path: a volume is mounted as a folder"};
}

Verdict unusual_audience(const Evidence& evidence) {
  const IdentityToken& token = evidence.presented.value();
  const std::string& usual = evidence.usual_audience;
  if (evidence.fault.topic != Topic::kAudience || usual.empty() ||
      std::ranges::count(token.claims.value().audiences, usual) > 0) {
    return {};
  }
  // To trust the audience of a pod's usual token would let in whoever that token is shown to.
  if (token.is_projected()) {
    return Advice{"the token was projected for another audience", "project the token for " + usual};
  }
  return Advice{.remedy = fmt::format("{}, or get a token for {}", evidence.fault.help, usual)};
}

Verdict one_of_two_subjects(const Evidence& evidence) {
  if (evidence.fault.topic != Topic::kSubject || !evidence.presented.value().is_projected()) {
    return {};
  }
  return Advice{.remedy = evidence.fault.help +
                          "; Argo CD's controller and server have different subjects"};
}

// A managed cluster can trust other issuers too, so only a 401 makes this a cause, and only
// between two clouds.
Verdict another_clouds_server(const Evidence& evidence) {
  const Provider* used = evidence.provider;
  if (used == nullptr || used->server_domains.empty() || evidence.is_served_by(*used)) {
    return {};
  }
  for (const Provider* cloud : clouds()) {
    if (evidence.is_served_by(*cloud)) {
      return Advice{fmt::format("the server's name belongs to {}, but the token is from {}",
                                cloud->cloud, used->cloud),
                    fmt::format("start `args` with \"{}\", or correct `server`", cloud->command)};
    }
  }
  return {};
}

Verdict unknown_credential(const Evidence& /*evidence*/) {
  return Advice{.remedy = "check that the cluster trusts the token's issuer and audience"};
}

Verdict dead_credential(const Evidence& /*evidence*/) {
  return Advice{.remedy =
                    "replace the credential: it has expired, was revoked or is another cluster's"};
}

// It stays a guess, so that a login with the wrong identity is not granted anything.
Verdict missing_rights(const Evidence& evidence) {
  const Denial& denial = evidence.denial;
  Advice advice{.remedy = denial.remedy};
  if (advice.remedy.empty()) {
    advice.remedy = evidence.for_argocd
                        ? "let this user read every kind that Argo CD watches, and write those "
                          "that it deploys"
                        : "to get these rights, have an administrator bind a role to this "
                          "user, or to one of its groups";
  }
  if (!denial.grants.empty()) {
    advice.blocks = {grant_block(evidence)};
  }
  return advice;
}

constexpr auto kCommonRules = std::to_array<Rule>({
    {kAlways, botched_argument},
    {kFailedLogin, misspelt_variable},
    {kFailedLogin, mount_for_file},
    {kRefusedToken, unusual_audience},
    {kRefusedToken, one_of_two_subjects},
    {kUnauthorized, another_clouds_server},
    {kUnauthorized, unknown_credential},
    {kStoredRefused, dead_credential},
    {kForbidden, missing_rights},
});

bool is_guess(const Advice& advice) { return advice.cause.empty(); }

enum class Weight { kSure, kLikely, kGuess, kPossible };

Weight weight_of(const Advice& advice) {
  if (is_guess(advice)) {
    return Weight::kGuess;
  }
  if (advice.certainty == Certainty::kPossible) {
    return Weight::kPossible;
  }
  return advice.certainty == Certainty::kSure ? Weight::kSure : Weight::kLikely;
}

std::string whom_the_cluster_sees(const Evidence& evidence) {
  return fmt::format("the cluster sees the user \"{}\"{}{}", evidence.user,
                     evidence.groups.empty() ? "" : ", in the groups ",
                     quote_outside(join(evidence.groups, ", ")));
}

// `found` is sorted by weight. What is left to do if a conditional lead is not the cause.
void add_otherwise(std::vector<Advice>& found) {
  const auto guess = std::ranges::find_if(
      found, [](const Advice& each) { return is_guess(each) && !each.remedy.empty(); });
  const auto lead = std::ranges::find_if(found, &Advice::is_conditional);
  if (lead == found.end() || guess == found.end()) {
    return;
  }
  lead->remedy += "; if not, " + guess->remedy;
  std::ranges::copy(guess->notes, std::back_inserter(lead->notes));
  for (const Block& block : guess->blocks) {
    lead->blocks.push_back({"if this is the right identity, " + block.caption, block.text});
  }
}

// The first remedy becomes the help, and each later one stays with its cause. A cluster's refusal
// comes with notes that say nothing of its cause, so there the cause goes first.
void give_advice(std::vector<Advice> found, bool is_turned_away, Diagnostic& fault) {
  bool has_remedy = false;
  for (Advice& advice : found) {
    const std::string both = advice.cause + (advice.remedy.empty() ? "" : ": ") + advice.remedy;
    if (weight_of(advice) == Weight::kPossible) {
      fault.notes.push_back("it may matter that " + both);
    } else {
      if (!is_guess(advice)) {
        fault.notes.insert(is_turned_away && !has_remedy ? fault.notes.begin() : fault.notes.end(),
                           has_remedy ? "also, " + both : advice.cause);
      }
      if (!has_remedy && !advice.remedy.empty()) {
        fault.help = advice.remedy;
        has_remedy = true;
      }
    }
    std::ranges::move(advice.notes, std::back_inserter(fault.notes));
    std::ranges::move(advice.blocks, std::back_inserter(fault.blocks));
  }
}

std::vector<Rules> tables_for(Occasion occasion, const Provider* provider) {
  std::vector<Rules> tables;
  if (occasion == kStoredRefused) {
    std::ranges::transform(clouds(), std::back_inserter(tables), &Provider::rules);
  } else if (provider != nullptr) {
    tables.push_back(provider->rules);
  }
  tables.insert(tables.end(),
                {way_observations(), token_observations(), name_observations(), kCommonRules});
  return tables;
}

std::vector<Advice> consult(Occasion occasion, const Evidence& evidence) {
  std::vector<Advice> found;
  for (const Rules rules : tables_for(occasion, evidence.provider)) {
    for (const Rule& rule : rules) {
      try {
        if (Verdict advice = (rule.occasions & occasion) != 0 ? rule.judge(evidence) : Verdict{}) {
          found.push_back(*std::move(advice));
        }
      } catch (const Error& error) {
        log::debug("a rule could not read its evidence: {}", error.what());
      }
    }
  }
  return found;
}

}  // namespace

void diagnose(Occasion occasion, Evidence evidence, Diagnostic& fault) {
  evidence.fault = fault;
  const bool is_turned_away = (occasion & (kNotKnown | kForbidden)) != 0;
  std::vector<Advice> found = consult(occasion, evidence);
  if (!evidence.denial.remedy.empty()) {  // the bindings themselves have shown the cause
    std::erase_if(found, [](const Advice& each) { return weight_of(each) == Weight::kLikely; });
  }
  std::ranges::stable_sort(found, {}, weight_of);
  add_otherwise(found);
  const Weight best = found.empty() ? Weight::kPossible : weight_of(found.front());
  std::erase_if(found, [&](const Advice& advice) {
    if (weight_of(advice) == Weight::kPossible) {
      // Beside what an administrator's context shows, it would be a wrong lead.
      return best == Weight::kSure || (is_turned_away && evidence.admin_command.empty());
    }
    return weight_of(advice) != best;
  });
  if (occasion == kForbidden && !evidence.user.empty()) {
    fault.notes.push_back(whom_the_cluster_sees(evidence));
  }
  give_advice(std::move(found), is_turned_away, fault);
  if (is_turned_away && best != Weight::kSure && !evidence.admin_command.empty()) {
    fault.blocks.push_back(
        {.caption = fmt::format("{}, with an administrator's context in place of ADMIN",
                                best == Weight::kLikely
                                    ? "to confirm that, ask the cluster"
                                    : "nothing on this side shows the cause, so ask the cluster"),
         .text = evidence.admin_command,
         .is_command = true});
  }
}

std::vector<Diagnostic> foresee(Occasion occasion, const Evidence& evidence) {
  std::vector<Diagnostic> warnings;
  for (Advice& advice : consult(occasion, evidence)) {
    if (weight_of(advice) < Weight::kGuess) {
      warnings.push_back({.severity = Severity::kWarning,
                          .message = std::move(advice.cause),
                          .notes = std::move(advice.notes),
                          .help = std::move(advice.remedy),
                          .blocks = std::move(advice.blocks)});
    }
  }
  return warnings;
}

}  // namespace k8s_auth
