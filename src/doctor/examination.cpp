#include "k8s_auth/doctor/examination.h"

#include <algorithm>
#include <array>
#include <utility>

namespace k8s_auth::doctor {

std::string_view name_of(Depth depth) {
  constexpr std::array kNames{"lint", "offline", "connect"};
  return kNames.at(static_cast<std::size_t>(depth));
}

std::string_view name_of(Status status) {
  constexpr std::array kNames{"pass", "warning", "failure"};
  return kNames.at(static_cast<std::size_t>(status));
}

Status status_of(const Diagnostic& diagnostic) {
  return !diagnostic.is_fault() ? Status::kWarning : Status::kFailure;
}

void Step::add(const Error& error) {
  diagnostics.insert(diagnostics.end(), error.faults().begin(), error.faults().end());
}

void Step::warn(Diagnostic diagnostic) { diagnostics.push_back(as_warning(std::move(diagnostic))); }

Status Step::status() const {
  Status worst = Status::kPass;
  for (const Diagnostic& diagnostic : diagnostics) {
    worst = std::max(worst, status_of(diagnostic));
  }
  return worst;
}

void Examination::leave_unchecked(Diagnostic reason) {
  is_not_checked = true;
  unchecked = reason.message;
  steps["source"].warn(std::move(reason));
}

void Examination::promote_warnings() {
  if (status() != Status::kWarning) {
    return;
  }
  for (auto& [title, step] : steps) {
    for (Diagnostic& diagnostic : step.diagnostics) {
      diagnostic.severity = Severity::kFault;
      diagnostic.code = Exit::kInvalid;
    }
  }
}

const Expiry* Examination::earliest_expiry() const {
  return expiries.empty() ? nullptr : &*std::ranges::min_element(expiries, {}, &Expiry::end);
}

Status Examination::status() const {
  Status worst = Status::kPass;
  for (const auto& [title, step] : steps) {
    worst = std::max(worst, step.status());
  }
  return worst;
}

Exit Examination::exit() const {
  for (const auto& [title, step] : steps) {
    for (const Diagnostic& diagnostic : step.diagnostics) {
      if (diagnostic.is_fault()) {
        return diagnostic.code;
      }
    }
  }
  return Exit::kOk;
}

}  // namespace k8s_auth::doctor
