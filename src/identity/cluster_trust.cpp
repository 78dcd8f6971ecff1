#include "k8s_auth/identity/cluster_trust.h"

#include <fmt/core.h>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/providers/common/home_cluster.h"
#include "k8s_auth/trust/api_server.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::identity {
namespace {

std::optional<trust::Issuer> issuer_of_hub(const Evidence& evidence, const Io& io) {
  try {
    SettingsReader settings = evidence.settings;
    const HomeCluster home{settings, kHomeKubeconfig, kHomeContext};
    settings.raise_faults();
    return trust::read_hub_issuer(home.client(io).request("GET", ""), io.transport,
                                  io.deadline.renewed());
  } catch (const Error& error) {
    log::debug("cannot read the hub's issuer: {}", error.what());
    return std::nullopt;
  }
}

}  // namespace

trust::Trust trust_of(const Evidence& evidence) {
  trust::Trust trust = trust::trust_in(evidence.token.reveal());
  if (trust.subjects.empty() || !trust.subjects.front().starts_with(trust::kAccountSubject)) {
    return trust;
  }
  const bool is_requested = evidence.login.identity().source.starts_with("service-account:");
  if (evidence.for_argocd && !is_requested) {
    trust::add_argocd_partner(trust);
  }
  if (evidence.io != nullptr && (is_requested || evidence.settings.in_pod())) {
    if (auto hub = issuer_of_hub(evidence, *evidence.io); hub && hub->url == trust.issuer.url) {
      trust.issuer = *std::move(hub);
    }
  }
  return trust;
}

Verdict untrusted_issuer(const Evidence& evidence) {
  const std::optional<Claims> claims = jwt_claims(evidence.token.reveal());
  if (!claims) {
    return {};
  }
  Advice advice{
      .notes = {fmt::format(R"(the token has issuer "{}", audience "{}" and subject "{}")",
                            claims->issuer, join(claims->audiences, ", "), claims->subject)}};
  if (!claims->expires_at) {
    advice.cause = "an API server takes another issuer's token only with an expiry";
    advice.remedy = "get a token that has one, such as a projected one";
    return advice;
  }
  const trust::Trust trust = trust_of(evidence);
  const trust::ApiServer server{.own_issuer = evidence.is_own_issuer ? claims->issuer : ""};
  if (std::optional<Diagnostic> fault = trust::obstacle(trust, server)) {
    advice.cause = std::move(fault->message);
    advice.remedy = std::move(fault->help);
    advice.notes.insert(advice.notes.end(), fault->notes.begin(), fault->notes.end());
  } else {
    advice.remedy =
        "make the API server trust that issuer, audience and subject; if it does already, check in "
        "its log that it can fetch the issuer's keys";
  }
  advice.blocks = trust::api_server_advice(trust, server);
  return advice;
}

}  // namespace k8s_auth::identity
