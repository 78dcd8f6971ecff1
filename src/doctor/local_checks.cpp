#include "k8s_auth/doctor/local_checks.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kOurCommand = "argocd-k8s-auth";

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

// A whole command line pasted into `command` may hold a secret.
std::string printable_command(const ExecStanza& stanza) {
  return is_made_of(stanza.command, "-_./") && !stanza.command.empty() ? stanza.command
                                                                       : "another command";
}

std::string what_runs(const Cluster& cluster, bool for_argocd) {
  const std::string_view client = for_argocd ? "Argo CD" : "kubectl";
  if (for_argocd && cluster.is_in_cluster()) {
    return "Argo CD's own cluster, for which it runs no plugin";
  }
  if (!cluster.exec) {
    return fmt::format("{} runs no plugin", client);
  }
  const Provider* provider = provider_of(*cluster.exec);
  return fmt::format("{} runs `{}{}{}`", client, printable_command(*cluster.exec),
                     provider != nullptr ? " " : "", provider != nullptr ? provider->command : "");
}

// A stanza that was meant to run one of our logins, and will not.
std::optional<Diagnostic> botched_command(const ExecStanza& stanza) {
  const std::string_view program = base_name(stanza.command);
  if (program == kOurCommand && provider_of(stanza) == nullptr) {
    std::vector<std::string_view> logins;
    for (const Provider* provider : providers()) {
      logins.push_back(provider->command);
    }
    const auto likely =
        stanza.arguments.empty() ? std::nullopt : likely_meant(stanza.arguments.front(), logins);
    return Diagnostic{
        .code = Exit::kInvalid,
        .message = "`args` does not name a login",
        .help = likely ? fmt::format("did you mean \"{}\"?", *likely)
                       : fmt::format(R"(start `args` with "{}", each word a separate item)",
                                     list_clouds(R"(" or ")", R"(", ")"))};
  }
  if (program != kOurCommand && likely_meant(program, std::array{kOurCommand})) {
    return Diagnostic{.severity = Severity::kWarning,
                      .message = fmt::format("`command` is {}", printable_command(stanza)),
                      .help = fmt::format("did you mean {}?", kOurCommand)};
  }
  return std::nullopt;
}

std::optional<TimePoint> certificate_expiry(std::string_view pem) {
  start_openssl();
  const Owned<BIO, BIO_free> text{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const Owned<X509, X509_free> certificate{
      PEM_read_bio_X509(text.get(), nullptr, no_password, nullptr)};
  std::tm end{};
  if (!certificate || ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &end) != 1) {
    ERR_clear_error();
    return std::nullopt;
  }
  return from_epoch(timegm(&end));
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
  if (cluster.unreadable) {
    return;
  }
  if (cluster.exec) {
    if (auto diagnostic = botched_command(*cluster.exec)) {
      diagnostic->origin = cluster.place;
      step.diagnostics.push_back(*std::move(diagnostic));
    }
  }
  if (cluster.insecure) {
    step.warn({.message = "the cluster's certificate is not verified",
               .origin = cluster.place,
               .help = for_argocd ? "replace `insecure` with the cluster's CA in `caData`"
                                  : "replace `insecure-skip-tls-verify` with the cluster's CA"});
  }
  if (step.status() == Status::kPass) {
    step.summary = what_runs(cluster, for_argocd);
  }
}

std::string static_credential_kind(const Cluster& cluster) {
  if (!cluster.client_certificate_pem.empty() || !cluster.client_certificate_file.empty()) {
    return "client certificate";
  }
  if (!cluster.bearer_token.empty() || !cluster.token_file.empty()) {
    return "bearer token";
  }
  return cluster.username.empty() ? "no credential" : "password";
}

void check_static_credential(const Cluster& cluster, Depth depth, Step& step) {
  step.summary = static_credential_kind(cluster);
  if (!cluster.client_certificate_pem.empty()) {
    if (const auto end = certificate_expiry(cluster.client_certificate_pem)) {
      check_expiry("client certificate", *end, depth, step);
    } else {
      step.diagnostics.push_back({.code = Exit::kCredentialFile,
                                  .message = "the client certificate cannot be read",
                                  .help = "give the whole certificate, as base64 of its PEM form"});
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
  if (!folder->write(probe, std::string(4096, ' '), true)) {
    const std::string reason = system_reason(errno);
    step.warn({.message = fmt::format("the cache cannot store a token: {}", reason),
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
