#include "k8s_auth/login/diagnosis.h"

#include <algorithm>

#include "k8s_auth/log/log.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth {
namespace {

bool is_guess(const Advice& advice) { return advice.cause.empty(); }

std::vector<Rules> tables_for(Occasion occasion, const Provider* provider) {
  std::vector<Rules> tables;
  if (occasion == kStoredRefused) {
    std::ranges::transform(clouds(), std::back_inserter(tables), &Provider::rules);
  } else if (provider != nullptr) {
    tables.push_back(provider->rules);
  }
  tables.push_back(common_rules());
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
  std::vector<Advice> found = consult(occasion, evidence);
  if (!std::ranges::all_of(found, is_guess)) {
    std::erase_if(found, is_guess);
  }
  bool has_remedy = false;
  for (Advice& advice : found) {
    if (!is_guess(advice)) {
      fault.notes.push_back(has_remedy ? "also, " + advice.cause + ": " + advice.remedy
                                       : advice.cause);
    }
    std::ranges::move(advice.notes, std::back_inserter(fault.notes));
    if (!has_remedy && !advice.remedy.empty()) {
      fault.help = advice.remedy;
      has_remedy = true;
    }
  }
}

std::vector<Diagnostic> foresee(Occasion occasion, const Evidence& evidence) {
  std::vector<Diagnostic> warnings;
  for (Advice& advice : consult(occasion, evidence)) {
    if (!is_guess(advice)) {
      warnings.push_back({.severity = Severity::kWarning,
                          .message = std::move(advice.cause),
                          .notes = std::move(advice.notes),
                          .help = std::move(advice.remedy)});
    }
  }
  return warnings;
}

}  // namespace k8s_auth
