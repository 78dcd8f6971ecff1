#include "k8s_auth/doctor/examination.h"

#include <algorithm>
#include <array>
#include <utility>

namespace k8s_auth::doctor {

std::string_view name_of(Depth depth) {
  constexpr std::array kNames{"lint", "offline", "connect"};
  return kNames.at(static_cast<std::size_t>(depth));
}

std::string_view name_of(Stage stage) {
  constexpr std::array kNames{"source", "settings", "credential", "cache", "network", "tls",
                              "clock",  "exchange", "cluster",    "user",  "access"};
  return kNames.at(static_cast<std::size_t>(stage));
}

std::string_view name_of(Status status) {
  constexpr std::array kNames{"pass", "warning", "failure"};
  return kNames.at(static_cast<std::size_t>(status));
}

Status status_of(const Diagnostic& finding) {
  return finding.code == Exit::kOk ? Status::kWarning : Status::kFailure;
}

void Step::add(const Error& error) {
  findings.insert(findings.end(), error.faults().begin(), error.faults().end());
}

void Step::warn(Diagnostic finding) {
  finding.code = Exit::kOk;
  findings.push_back(std::move(finding));
}

Status Step::status() const {
  Status worst = Status::kPass;
  for (const Diagnostic& finding : findings) {
    worst = std::max(worst, status_of(finding));
  }
  return worst;
}

Status Examination::status() const {
  Status worst = Status::kPass;
  for (const auto& [stage, step] : steps) {
    worst = std::max(worst, step.status());
  }
  return worst;
}

Exit Examination::exit() const {
  for (const auto& [stage, step] : steps) {
    for (const Diagnostic& finding : step.findings) {
      if (finding.code != Exit::kOk) {
        return finding.code;
      }
    }
  }
  return Exit::kOk;
}

}  // namespace k8s_auth::doctor
