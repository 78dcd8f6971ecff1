#include "k8s_auth/doctor/checks/expiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "doctor/checks/checks.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

constexpr Expiring kExpiringCa{"cluster CA", "source",
                               "renew the cluster's CA, and add the new one beside the old"};
constexpr Expiring kExpiringCertificate{
    "client certificate", "credential",
    "issue a new certificate before then, or log in through a cloud identity"};
constexpr Expiring kExpiringToken{
    "bearer token", "credential",
    "store a new token before then, or log in through a cloud identity"};
constexpr Expiring kExpiringVariable{
    "token in env", "credential",
    "store a new token before then, or have the login read one that rotates"};
constexpr Expiring kExpiringLoginCertificate{
    "login certificate", "credential",
    "register a new certificate with the provider before then, and replace this one"};
constexpr Expiring kExpiringSecret{"client secret", "credential",
                                   "replace the secret, and put its new expiry date in the "
                                   "annotation argocd-k8s-auth/secret-expires"};

void note_end(const Expiring& what, std::optional<TimePoint> end, Examination& result) {
  if (end) {
    result.expiries.push_back({&what, *end});
  }
}

std::optional<TimePoint> token_expiry(std::string_view token) {
  return token.starts_with("eyJ") ? jwt_claims(token).value_or(Claims{}).expires_at : std::nullopt;
}

// Argo CD does not mind a wrong one, so these are warnings. The value may be the secret itself.
void read_annotation(const Assignment& annotation, const Cluster& cluster, Examination& result) {
  const auto warn = [&](std::string message, std::string help) {
    result.steps["source"].warn(
        {.message = std::move(message), .origin = cluster.place, .help = std::move(help)});
  };
  if (annotation.name != kExpiryAnnotation) {
    warn(fmt::format("the annotation {} means nothing to doctor", shown_name(annotation.name)),
         fmt::format("did you mean {}?", kExpiryAnnotation));
  } else if (const auto end = parse_stated_expiry(annotation.value)) {
    note_end(kExpiringSecret, end, result);
  } else if (!cluster.is_template || !contains(annotation.value, "{{")) {
    warn(fmt::format("the annotation {} is not a date, so the secret's expiry is not watched",
                     kExpiryAnnotation),
         "write it as 2027-03-01 or as 2027-03-01T12:00:00Z");
  }
}

std::string roughly(Seconds length) {
  const auto days = std::chrono::round<std::chrono::days>(length).count();
  return days >= 2 ? fmt::format("{} days", days)
                   : format_duration(std::chrono::ceil<std::chrono::minutes>(length));
}

}  // namespace

std::optional<TimePoint> parse_stated_expiry(std::string_view text) {
  text = trim(text);
  return parse_time(contains(text, ":") ? std::string{text} : fmt::format("{}T00:00:00Z", text));
}

std::optional<Seconds> parse_notice(std::string_view text) {
  const auto parts = split(text, 'd');
  const bool has_days = parts.size() == 2 && trim(parts.front(), "0123456789.").empty();
  const std::string_view rest = has_days ? parts.back() : text;
  const auto days = parse_duration(has_days ? fmt::format("{}h", parts.front()) : "0");
  const auto time = parse_duration(has_days && rest.empty() ? "0" : rest);
  if (!days || !time || *time < Milliseconds{0}) {
    return std::nullopt;
  }
  return std::chrono::ceil<Seconds>(*days * 24 + *time);
}

std::string_view check_notice(std::string_view value) {
  return parse_notice(value) ? "" : "must be a duration with a unit, such as 14d or 36h";
}

void note_expiries(const Cluster& cluster, bool for_argocd, Examination& result) {
  for (const Assignment& annotation : cluster.own_annotations) {
    read_annotation(annotation, cluster, result);
  }
  if (cluster.token_file.empty()) {  // the file would take its place, and something may renew that
    note_end(kExpiringToken, token_expiry(cluster.bearer_token.reveal()), result);
  }
  if (for_argocd && cluster.is_in_cluster()) {
    return;
  }
  note_end(kExpiringCa, cluster.ca_expiry, result);
  if (!cluster.client_certificate_pem.empty()) {
    note_end(kExpiringCertificate, certificate_expiry(cluster.client_certificate_pem), result);
  }
  if (cluster.exec && !cluster.has_static_credential()) {
    for (const Assignment& variable : cluster.exec->environment) {
      note_end(kExpiringVariable, token_expiry(trim(variable.value)), result);
    }
  }
}

void note_expiry(const Login& login, Examination& result) {
  const auto note = [&](const std::function<std::string()>& certificate) {
    if (certificate) {
      note_end(kExpiringLoginCertificate, certificate_expiry(certificate()), result);
    }
  };
  try {
    note(login.source.certificate);
    for (const Hop& hop : login.hops) {
      note(hop.certificate);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the credential step tells of it
  }
}

// Of each that ends within the notice, unless a finding tells of it already.
void warn_of_expiries(Trial& trial, Step& /*step*/) {
  Examination& result = trial.result;
  const TimePoint now = system_now();
  for (const auto& [what, end] : result.expiries) {
    if (end > now + trial.plan.notice) {
      continue;
    }
    Step& step = result.steps[what->step];
    const std::string words =
        end > now ? fmt::format("expires in {}, at {}", roughly(end - now), format_time(end))
                  : "expired at " + format_time(end);
    if (end > now || std::ranges::count(step.diagnostics, end, &Diagnostic::expired_at) == 0) {
      step.warn({.message = fmt::format("the {} {}", what->name, words),
                 .origin = result.source,
                 .help = std::string{what->remedy}});
    }
  }
}

}  // namespace k8s_auth::doctor
