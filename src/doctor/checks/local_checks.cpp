#include "doctor/checks/local_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "doctor/checks/certificates.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/doctor/checks/expiry.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kNoCredential = "no credential";
constexpr std::string_view kPassword = "password";

struct ShownClaim {
  std::string_view key;
  std::string_view label;
};

constexpr auto kShownClaims = std::to_array<ShownClaim>({
    {"iss", "issuer"},
    {"sub", "subject"},
    {"aud", "audience"},
    {"tid", "tenant"},
    {"appid", "application"},
    {"azp", "application"},
    {"oid", "object id"},
    {"upn", "user"},
    {"preferred_username", "user"},
    {"email", "e-mail"},
    {"roles", "roles"},
    {"groups", "groups"},
});

// A proxy in front of a cluster may know its clients in some other way. An entry with the cluster's
// own CA goes to no such proxy.
void note_lack_of_credential(const Cluster& cluster, Depth depth, Step& step) {
  const bool is_direct = !cluster.ca_pem.empty() || !cluster.ca_file.empty();
  step.diagnostics.push_back(
      {.severity = is_direct && depth != Depth::kConnect ? Severity::kFault : Severity::kWarning,
       .code = Exit::kClusterForbidden,
       .message = cluster.username.empty()
                      ? "there is no credential, so an API server sees only system:anonymous"
                      : "API servers no longer take a name and a password",
       .origin = cluster.place,
       .help =
           "add a plugin (`execProviderConfig` in a Secret, `exec` in a kubeconfig) or a token"});
}

// When we connect, the cluster has the last word.
void check_expiry(std::string_view what, TimePoint end, Depth depth, Step& step) {
  step.facts.push_back({"expires", format_time(end)});
  if (end <= system_now()) {
    step.diagnostics.push_back(
        {.severity = depth == Depth::kConnect ? Severity::kWarning : Severity::kFault,
         .code = Exit::kCredentialFile,
         .message = fmt::format("the {} expired at {}", what, format_time(end)),
         .help = "issue a new one, or log in through a cloud identity"});
  }
}

std::string claim_text(const Json& claim) {
  std::vector<std::string> parts;
  for (const Json& part : claim) {  // a scalar yields itself
    if (part.is_string()) {
      parts.push_back(part.get<std::string>());
    }
  }
  return quote_outside(join(parts, ", "));
}

}  // namespace

void check_source(const Cluster& cluster, bool for_argocd, Examination& result) {
  result.server = cluster.server.empty() ? "" : printable_url(cluster.server);
  result.name = cluster.name.empty() ? cluster.secret_name : cluster.name;
  if (result.name.empty()) {
    result.name = result.server.empty() ? cluster.place : result.server;
  }
  result.source = cluster.place;

  Step& step = result.steps[Stage::kSource];
  step.diagnostics = cluster.diagnostics;
  if (cluster.unreadable || cluster.out_of_sight) {
    return;
  }
  note_expiries(cluster, for_argocd, result);
  if (for_argocd && cluster.is_in_cluster()) {
    step.summary = "Argo CD's own cluster, for which it runs no plugin";
    return;
  }
  step.summary = fmt::format("{} runs no plugin", for_argocd ? "Argo CD" : "kubectl");
  if (cluster.insecure) {
    step.warn({.message = "the cluster's certificate is not verified",
               .origin = cluster.place,
               .help = for_argocd ? "replace `insecure` with the cluster's CA in `caData`"
                                  : "replace `insecure-skip-tls-verify` with the cluster's CA"});
  }
}

std::string static_credential_kind(const Cluster& cluster) {
  if (!cluster.client_certificate_pem.empty() || !cluster.client_certificate_file.empty()) {
    return "client certificate";
  }
  if (!cluster.bearer_token.empty() || !cluster.token_file.empty()) {
    return "bearer token";
  }
  return std::string{cluster.username.empty() ? kNoCredential : kPassword};
}

void check_static_credential(const Cluster& cluster, Depth depth, Step& step) {
  step.summary = static_credential_kind(cluster);
  if (step.summary == kNoCredential || step.summary == kPassword) {
    note_lack_of_credential(cluster, depth, step);
  } else if (!cluster.client_certificate_pem.empty()) {
    if (const auto end = certificate_expiry(cluster.client_certificate_pem)) {
      check_expiry("client certificate", *end, depth, step);
    }
  } else if (const auto claims = jwt_claims(cluster.bearer_token.reveal());
             claims && cluster.token_file.empty()) {  // the file would take its place
    add_claims(cluster.bearer_token, step);
    if (claims->expires_at) {
      check_expiry("bearer token", *claims->expires_at, depth, step);
    }
  }
}

Step check_cache(SettingsReader& settings) {
  constexpr std::string_view kHelp =
      "mount a writable volume, and name it in --cache-dir or ARGOCD_K8S_AUTH_CACHE_DIR";
  std::vector<std::string> problems;
  const auto folder =
      CacheFolder::open(read_cache_places(settings), CacheFolder::Missing::kCreate, problems);
  Step step;
  if (!folder) {
    step.warn({.message = "no cache folder is usable, so every login makes an exchange",
               .notes = problems,
               .help = std::string{kHelp}});
    return step;
  }
  step.summary = folder->path();
  // About the size of an entry. Only a real write shows a full disk or a spent quota.
  const std::string probe = "doctor-probe";
  if (const auto written = folder->write(probe, std::string(4096, ' '), true); !written) {
    step.warn({.message = fmt::format("the cache cannot store a token: {}", written.reason()),
               .notes = {fmt::format("its folder is {}", folder->path())},
               .help = "make room on that volume, or name another in --cache-dir or "
                       "ARGOCD_K8S_AUTH_CACHE_DIR; until then, every login makes an exchange"});
  }
  folder->remove(probe);
  if (!problems.empty()) {
    step.warn({.message = fmt::format("the cache fell back to {}", folder->path()),
               .notes = problems,
               .help = std::string{kHelp}});
  }
  return step;
}

void add_claims(const Secret& token, Step& step) {
  const Json payload = jwt_payload(token.reveal());
  for (const auto& [key, label] : kShownClaims) {
    std::string text = claim_text(member(payload, key));
    if (!text.empty() && std::ranges::count(step.facts, label, &Fact::label) == 0) {
      step.facts.push_back({std::string{label}, std::move(text)});
    }
  }
}

}  // namespace k8s_auth::doctor
