#include "k8s_auth/kube/issuer.h"

#include <fmt/core.h>

#include <algorithm>

#include "doctor/checks/checks.h"
#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/login/diagnosis.h"
#include "k8s_auth/util/text.h"

// The token's issuer, read as the token's receiver would read it.
namespace k8s_auth::doctor {
namespace {

// A silent issuer must leave the later checks their time.
Deadline share_of_time(Trial& trial) {
  const Deadline& whole = trial.attempt.io().deadline;
  return whole.within(whole.remaining() / 3);
}

// A token is as little to be trusted as the file that it came from, and it names the address.
void require_consent(Trial& trial, const Request& request) {
  const std::string server = parse_url(request.url).value_or(Url{}).host_and_port();
  const std::string proxy = trial.plan.cluster_route.proxy_of(request);
  const bool was_contacted = std::ranges::any_of(trial.traffic.calls, [&](const Call& call) {
    return call.failure == Exit::kOk && call.server.host_and_port() == server &&
           call.proxy == (proxy.empty() ? "" : printable_url(proxy));
  });
  Deadline& deadline = trial.attempt.io().deadline;
  if (trial.plan.consent != nullptr && !was_contacted &&
      trial.plan.consent->permit_visit(request)) {
    deadline = deadline.renewed();
  }
}

// With no credential, and with none of the roots or exceptions that only this login has. Null, with
// a fact that says why, if the issuer may not be contacted.
std::shared_ptr<const IssuerView> view_from_outside(Trial& trial, const std::string& issuer,
                                                    std::vector<Fact>& facts) {
  const Route& route = trial.plan.cluster_route;
  bool is_barred = false;
  const IssuerView view = view_issuer(issuer, [&](const std::string& url) {
    const Request request{.url = url, .repeatable = true, .retry = {.attempts = 1}};
    is_barred = true;
    require_consent(trial, request);
    is_barred = false;
    return trial.exchanges.reply_from(url, [request, route, deadline = share_of_time(trial)] {
      return make_transport(route)(request, deadline);
    });
  });
  if (is_barred) {
    facts.push_back({"issuer's keys", "not read, since the file names their host; pass --connect"});
    return nullptr;
  }
  return std::make_shared<IssuerView>(view);
}

// Null unless the cluster shows a stranger that it issues tokens under that name.
std::shared_ptr<const IssuerView> view_at_cluster(Trial& trial, const std::string& issuer) {
  const Cluster& cluster = trial.cluster.value();
  const Cluster stranger{.server = cluster.server,
                         .server_name = cluster.server_name,
                         .proxy_url = cluster.proxy_url,
                         .ca_pem = cluster.ca_pem,
                         .insecure = cluster.insecure,
                         .ca_file = cluster.ca_file};
  const Deadline deadline = share_of_time(trial);
  const Transport transport = make_transport(trial.plan.cluster_route);
  const IssuerView view = view_issuer(issuer, [&](const std::string& url) {
    Request request = KubeClient{stranger, {}, deadline}.request(
        "GET", std::string{url == discovery_url(issuer) ? kDiscoveryPath : kKeysPath});
    request.headers.clear();  // the keys are not served as application/json
    request.retry.attempts = 1;
    return transport(request, deadline);
  });
  return view.keys.is_null() ? nullptr : std::make_shared<IssuerView>(view);
}

std::string describe_keys(const IssuerView& view, const Secret& token) {
  if (view.keys.is_null()) {
    return "not read with public roots and no credential: " + view.finding;
  }
  std::vector<std::string> ids;
  for (const Json& key : array_at(view.keys, "keys")) {
    ids.push_back(text_at(key, "kid"));
  }
  return signature_flaw(token.reveal(), view.keys).empty()
             ? "published, and one of them signed the token"
             : "none of them signed the token; their ids are " + quote_outside(join(ids, ", "));
}

// Sets `evidence.issuer`, if its token has an issuer that can be asked.
std::vector<Fact> read_issuer(Trial& trial, Evidence& evidence) {
  const std::string issuer = text_at(evidence.claims(), "iss");
  const Url url = parse_url(issuer).value_or(Url{});
  if (url.scheme != "https") {
    return {};
  }
  const Json header = jwt_header(evidence.token.reveal());
  const std::string id = text_at(header, "kid");
  std::vector<Fact> facts{
      {"signature", quote_outside(fmt::format("{}, by {}", text_at(header, "alg"),
                                              id.empty() ? "a key with no id" : "the key " + id))}};
  if (evidence.refusal) {
    evidence.issuer = view_at_cluster(trial, issuer);
    const Url server = parse_url(trial.cluster.value().server).value_or(Url{});
    evidence.is_own_issuer =
        evidence.issuer || (url.host_and_port() == server.host_and_port() && url.path.size() <= 1);
  }
  // Each cluster has that name for itself, so from here it would lead to the wrong one.
  if (!evidence.issuer && !url.host.starts_with("kubernetes.default")) {
    evidence.issuer = view_from_outside(trial, issuer, facts);
  }
  if (evidence.issuer) {
    facts.push_back({evidence.is_own_issuer ? "cluster's keys" : "issuer's keys",
                     describe_keys(*evidence.issuer, evidence.token)});
  }
  return facts;
}

// A cloud's own issuer is public, and its tokens go to the cloud's own webhook.
bool is_clouds_token(const Evidence& evidence) {
  return evidence.provider != nullptr && !evidence.provider->server_domains.empty();
}

}  // namespace

Response SharedExchanges::reply_from(const std::string& url, std::function<Response()> get) {
  std::unique_lock lock{mutex_};
  const std::shared_future<Response> reply =
      replies_.try_emplace(url, std::async(std::launch::deferred, std::move(get))).first->second;
  lock.unlock();
  return reply.get();
}

// The finding becomes part of the fault, which the clusters of one identity share.
void watch_for_refused_token(Trial& trial, Step& /*step*/) {
  auto& explain = trial.attempt.io().diagnose;
  explain = [&trial, usual = explain](const IdentityToken& token, const std::string& audience,
                                      Diagnostic& fault) {
    usual(token, audience, fault);
    Evidence evidence = trial.attempt.evidence();
    evidence.presented = token;
    evidence.token = token.value;
    if (fault.topic == Topic::kIssuerKeys && !evidence.has_private_issuer()) {
      for (const Fact& fact : read_issuer(trial, evidence)) {
        fault.notes.push_back(fact.label + ": " + fact.text);
      }
      diagnose(kIssuerRead, std::move(evidence), fault);
    }
  };
}

// With no cluster to judge the token, its issuer is the next best thing to ask.
void check_untried_issuer(Trial& trial, Step& step) {
  Evidence& evidence = trial.evidence.value();
  if (!trial.cluster && !is_clouds_token(evidence)) {
    std::ranges::move(read_issuer(trial, evidence), std::back_inserter(step.facts));
    std::ranges::move(foresee(kIssuerRead, evidence), std::back_inserter(step.diagnostics));
  }
}

void check_issuer(Trial& trial, Step& step) {
  if (Evidence& evidence = trial.evidence.value(); !is_clouds_token(evidence)) {
    std::ranges::move(read_issuer(trial, evidence), std::back_inserter(step.facts));
  }
}

}  // namespace k8s_auth::doctor
