#include "generate/trusted.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/kube/issuer.h"
#include "k8s_auth/kube/names.h"
#include "k8s_auth/kube/own_context.h"
#include "k8s_auth/login/identity.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/providers/common/home_cluster.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/trust/settings.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::generate {
namespace {

using trust::Trust;

constexpr std::string_view kExchange = "api://AzureADTokenExchange";

struct NamedSource {
  explicit NamedSource(const std::string& choice)
      : name(choice.substr(0, choice.find(':'))),
        argument(choice.substr(std::min(choice.size(), name.size() + 1))) {}

  [[nodiscard]] bool is_azures() const { return name == "azure" || name == "azure-pipelines"; }

  std::string name;  // empty for the tokens of Argo CD's own pods
  std::string argument;
};

// Empty where each installation has its own.
std::string public_issuer_of(const NamedSource& source) {
  if (source.name == "github") {
    return "https://token.actions.githubusercontent.com";
  }
  return source.name == "gcp" ? "https://accounts.google.com" : "";
}

// Entra's newer tokens name their audience by its id.
std::string audience_in_tokens(const NamedSource& source, const std::string& issuer,
                               const Value& chosen, const std::string& usual) {
  if (!source.is_azures() || (chosen && chosen.text != kExchange) || usual.starts_with(kExchange)) {
    return chosen ? chosen.text : usual;
  }
  return std::string{contains(issuer, "//login.microsoftonline.com/") ? trust::kEntraExchangeId
                                                                      : kExchange};
}

std::vector<std::string> typed_subjects(const Settings& settings) {
  std::vector<std::string> subjects;
  std::set<std::string> seen;
  for (const Value& subject : settings.all(trust::kSubject)) {
    if (seen.insert(subject.text).second) {
      subjects.push_back(subject.text);
    }
  }
  return subjects;
}

bool is_hub_named(const Settings& settings) {
  return settings.peek(identity::kHomeContext) || settings.peek(identity::kHomeKubeconfig);
}

struct Hub {
  trust::Issuer issuer;
  std::string name_space;  // in which this login would look for an account; empty if none is set
};

// The context is the user's own, so it may log in with any plugin.
Hub read_hub(Attempt& attempt) {
  SettingsReader& settings = attempt.settings();
  const HomeCluster home{settings, identity::kHomeKubeconfig, identity::kHomeContext};
  settings.raise_faults();
  Io& io = attempt.io();
  const KubeClient client = open_context(home.cluster(), settings, io.deadline);
  return {trust::read_hub_issuer(client.request("GET", ""), io.transport, io.deadline.renewed()),
          home.is_pods() ? home.name_space(settings) : home.cluster().context_namespace};
}

Trust trust_of_accounts(Attempt& attempt, const NamedSource& source) {
  SettingsReader& settings = attempt.settings();
  const bool needs_hub = is_hub_named(settings) || !settings.peek(trust::kIssuer);
  if (needs_hub && source.name != "service-account" && !is_hub_named(settings) &&
      !settings.in_pod()) {
    fail({.code = Exit::kMissing,
          .message = "nothing here tells who issues the login's tokens",
          .help = "pass the context of Argo CD's cluster as --identity-context, or else --issuer "
                  "and --subject"});
  }
  const Hub hub = needs_hub ? read_hub(attempt) : Hub{};
  std::string name_space = settings.get(kNamespace).text;
  if (name_space.empty()) {
    name_space = source.name == "service-account" || settings.in_pod() ? hub.name_space : "";
  }
  std::string account = source.name == "service-account" ? source.argument : "argocd-server";
  if (!contains(account, "/")) {
    account = fmt::format("{}/{}", name_space.empty() ? "argocd" : name_space, account);
  }
  const auto parts = split(account, '/');
  if (parts.size() != 2 || !check_namespace(parts[0]).empty() ||
      !check_resource_name(parts[1]).empty()) {
    fail({.code = Exit::kInvalid,
          .message = "what follows service-account: must be NAME or NAMESPACE/NAME"});
  }
  Trust trust{.issuer = hub.issuer,
              .subjects = {fmt::format("{}{}:{}", trust::kAccountSubject, parts[0], parts[1])}};
  if (source.name != "service-account") {
    trust::add_argocd_partner(trust);
  }
  return trust;
}

// An issuer's CA replaces the public roots, so it is given only where those do not do.
std::string private_ca(const Attempt& attempt, const Deadline& deadline, const std::string& issuer,
                       std::string candidates) {
  Route route = attempt.route();
  const std::string file = std::exchange(route.ca_file, "");
  candidates += file.empty() ? "" : read_if_present(file).value_or("");
  candidates = trust::certificates_in(candidates);
  const auto is_untrusted = [&, send = make_transport(route)](const std::string& roots) {
    return view_issuer(issuer, [&](const std::string& url) {
             return send({.url = url,
                          .repeatable = true,
                          .tls = {.roots_pem = roots},
                          .retry = {.attempts = 1}},
                         deadline.renewed());
           }).flaw == IssuerView::Flaw::kUntrusted;
  };
  return !candidates.empty() && is_untrusted("") && !is_untrusted(candidates) ? candidates : "";
}

// The token goes nowhere, and is never shown.
Trust trust_of_token(Attempt& attempt, const std::string& preferred_audience) {
  std::map<std::string, std::string> roots_by_host;
  Io& io = attempt.io();
  const Transport send = io.transport;
  io.transport = [&](const Request& request, const Deadline& deadline) {
    roots_by_host[parse_url(request.url).value_or(Url{}).host] = request.tls.roots_pem;
    return send(request, deadline);
  };
  Secret token;
  try {
    attempt.resolve();
    token = attempt.exchange([](const std::string& /*key*/, const auto& run) { return run(); })
                .token.bearer();
  } catch (Error& error) {
    error.first().notes.emplace_back(
        "away from where the login runs, pass --issuer and --subject, or the context of Argo CD's "
        "cluster as --identity-context");
    throw;
  }
  io.transport = send;
  const std::optional<Claims> claims = jwt_claims(token.reveal());
  if (!claims) {
    fail({.code = Exit::kInvalid, .message = "the login's token is not a JWT"});
  }
  Trust trust = trust::trust_in(token.reveal());
  if (std::ranges::count(claims->audiences, preferred_audience) > 0) {
    trust.audience = preferred_audience;
  }
  trust.issuer.ca_pem = private_ca(attempt, io.deadline, trust.issuer.url,
                                   roots_by_host[parse_url(trust.issuer.url).value_or(Url{}).host]);
  return trust;
}

// `jwt` runs a source and no exchange, which would fail until the trust is there.
Trust ask_source(Attempt& attempt, const std::string& choice, const std::string& audience) {
  SettingsReader& settings = attempt.settings();
  Layer flags{.rank = Layer::Rank::kCommandLine,
              .assignments = {{.name = std::string{identity::kFrom.flag}, .value = choice}}};
  if (!audience.empty()) {
    flags.assignments.push_back({.name = std::string{identity::kAudience.flag}, .value = audience});
  }
  Attempt source{settings.with(std::move(flags)), attempt.io().deadline};
  source.configure(find_provider("jwt"), nullptr);
  Trust trust = trust_of_token(source, audience);
  if (trust.subjects.empty() || !trust.subjects.front().starts_with(trust::kAccountSubject)) {
    return trust;
  }
  trust::add_argocd_partner(trust);
  if (is_hub_named(settings) || settings.in_pod()) {
    const trust::Issuer hub = read_hub(attempt).issuer;
    if (hub.url == trust.issuer.url) {
      trust.issuer = hub;
    } else if (is_hub_named(settings)) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("the token's issuer is {}, but the hub's is {}",
                                   trust.issuer.url, hub.url),
            .help = "name the cluster that issued it, or get a new token"});
    }
  }
  return trust;
}

Trust with_flags(Trust trust, SettingsReader& settings) {
  trust.issuer = trust::read_issuer(settings, std::move(trust.issuer));
  if (std::vector<std::string> subjects = typed_subjects(settings); !subjects.empty()) {
    if (subjects != trust.subjects) {
      trust.claims.clear();
    }
    trust.subjects = std::move(subjects);
  }
  std::vector<std::string> texts = trust.subjects;
  texts.push_back(trust.issuer.url);
  texts.push_back(trust.audience + " ");
  if (trust.subjects.empty() || std::ranges::any_of(texts, [](const std::string& text) {
        return text.empty() || escape_controls(text) != text || jwt_claims(trim(text));
      })) {
    fail({.code = Exit::kInvalid,
          .message = "an issuer, a subject or an audience is empty, has control characters or is "
                     "a token",
          .help = "give each as it stands in the token's claims"});
  }
  return trust;
}

}  // namespace

Trust trust_of_source(Attempt& attempt, const std::string& audience,
                      const std::string& usual_source) {
  SettingsReader& settings = attempt.settings();
  const Value named = settings.get(identity::kFrom);
  const Value chosen = settings.get(identity::kAudience);
  const std::string choice = named ? named.text : usual_source;
  const NamedSource source{choice};
  settings.raise_faults();

  const bool has_subjects = !settings.all(trust::kSubject).empty();
  const bool has_issuer = settings.peek(trust::kIssuer) || !public_issuer_of(source).empty();
  const bool is_projected =
      source.name == "file" && is_hub_named(settings) && settings.files().lacks(source.argument);
  Trust trust;
  if (choice.empty() || source.name == "service-account" || is_projected) {
    trust = trust_of_accounts(attempt, source);
  } else if (has_subjects && has_issuer && (serves_any_audience(choice) || source.is_azures())) {
    trust.issuer.url = public_issuer_of(source);
  } else {
    // Entra issues tokens only for audiences that it knows.
    const bool is_unknown =
        source.name == "azure" && !audience.empty() && !audience.starts_with(kExchange);
    const std::string usual = is_unknown ? std::string{kExchange} : audience;
    return with_flags(ask_source(attempt, choice, chosen ? chosen.text : usual), settings);
  }
  const std::string issuer = settings.peek(trust::kIssuer).text;
  trust.audience = audience_in_tokens(source, issuer, chosen, audience);
  return with_flags(std::move(trust), settings);
}

Trust trust_of_login(Attempt& attempt) {
  SettingsReader& settings = attempt.settings();
  const bool is_told = settings.peek(trust::kIssuer) && !settings.all(trust::kSubject).empty();
  return with_flags(is_told ? Trust{.audience = settings.get(identity::kAudience).text}
                            : trust_of_token(attempt, ""),
                    settings);
}

}  // namespace k8s_auth::generate
