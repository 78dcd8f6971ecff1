#include "doctor/checks/cluster.h"

#include <fmt/core.h>

#include <algorithm>

#include "doctor/checks/checks.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/login/custody.h"
#include "k8s_auth/login/diagnosis.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// A 403 names the user whom it turns away. Empty when this reply does not.
std::string forbidden_user(const Response& response) {
  constexpr std::string_view kBefore = "User \"";
  const std::string message = text_at(parse_object_or_null(response.body), "message");
  const std::size_t start = message.find(kBefore);
  const std::size_t end = message.find("\" cannot ", start);
  if (end == std::string::npos || end < start + kBefore.size()) {
    return "";
  }
  return quote_outside(message.substr(start + kBefore.size(), end - start - kBefore.size()));
}

// Only the handshake matters, so no credential is sent.
bool verifies_without_ca(const Cluster& cluster, const Plan& plan, const Deadline& deadline) {
  if (cluster.ca_pem.empty() && cluster.ca_file.empty()) {
    return false;
  }
  const Cluster bare{
      .server = cluster.server, .server_name = cluster.server_name, .proxy_url = cluster.proxy_url};
  try {
    Request request = KubeClient{bare, {}, deadline}.request("GET", "/version");
    request.retry.attempts = 1;
    make_transport(plan.cluster_route)(request, deadline);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Json user_info_in(const Response& response) {
  if (response.status == 403) {
    return Json{{"username", forbidden_user(response)}};
  }
  const Json reply = api_reply(response, "who we are");
  const Json& status = member(reply, "status");
  return member(status, status.contains("user") ? "user" : "userInfo");
}

// Behind a proxy, the name is not looked up here.
std::vector<std::string> addresses_of(const Trial& trial) {
  if (!trial.visit || trial.visit->traffic().calls.empty()) {
    return {};
  }
  const Call& call = trial.visit->traffic().calls.back();
  try {
    return call.proxy.empty()
               ? resolve_host(call.server.host, trial.plan.deadline.renewed().within(Seconds{2}))
               : std::vector<std::string>{};
  } catch (const Error&) {
    return {};
  }
}

// This run once more, for this cluster alone. No secret is repeated.
std::string admin_command(const Trial& trial) {
  const Cluster& cluster = trial.cluster.value();
  std::vector<std::string> words{"argocd-k8s-auth", "doctor"};
  if (trial.plan.provider != nullptr) {
    words.emplace_back(trial.plan.provider->command);
  }
  if (!cluster.input.empty()) {
    words.push_back(cluster.input == "stdin" ? "-" : cluster.input);
  }
  const SettingList known = settings_of(trial.plan.provider);
  for (const auto& [name, value, line] : typed_flags(trial.plan.settings).assignments) {
    const Setting* setting = setting_for_flag(known, name);
    if (setting != nullptr && setting != &kCluster && setting != &kClusterSecret &&
        shown_value(*setting, value) == value) {
      append_flag(words, *setting, value);
    } else if (name == "namespace") {
      words.insert(words.end(), {"--" + name, value});
    } else if ((name == "connect" || name == "in-cluster") && parse_boolean(value) == true) {
      words.push_back("--" + name);
    }
  }
  if (trial.plan.for_argocd) {
    words.insert(words.end(), {"--cluster", trial.result.name});
  }
  words.insert(words.end(), {"--admin-context", "ADMIN"});
  std::ranges::transform(words, words.begin(), shell_quote);
  return join(words, " ");
}

void name_cause_of_refusal(const Evidence& evidence, Diagnostic& fault) {
  diagnose(evidence.is_stored() ? kStoredRefused : kUnauthorized, evidence, fault);
}

// Whom the reply takes us for. Throws if that is nobody.
void identify(const Response& response, Evidence& evidence) {
  const Json info = user_info_in(response);
  const std::string user = quote_outside(text_at(info, "username"));
  const Json body = parse_object_or_null(response.body);
  Diagnostic fault{.code = Exit::kClusterForbidden};
  if (response.status == 403) {
    fault.reply = text_at(body, "message");
  }
  // The second is a group's name, which Rancher gives to the user too.
  if (user == "system:anonymous" || user == "system:unauthenticated") {
    fault.message = fmt::format(
        "the cluster sees the user {}, because it received no credential "
        "that it knows",
        user);
    fail(std::move(fault));
  }
  if (response.status == 403 && user.empty() && text_at(body, "kind") != "Status") {
    fault.message = "the server turns the login away before it names a user (403)";
    fail(std::move(fault));
  }
  evidence.user = user;
  for (const Json& group : array_at(info, "groups")) {
    if (group.is_string()) {
      evidence.groups.push_back(group.get<std::string>());
    }
  }
}

bool sends_credential(const Evidence& evidence) {
  return !evidence.token.empty() || !evidence.cluster->client_certificate_pem.empty();
}

}  // namespace

void ask_cluster(Trial& trial, Step& step, const std::function<void()>& question) {
  const Cluster& cluster = trial.cluster.value();
  Evidence& evidence = trial.evidence.value();
  try {
    question();
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (fault.code == Exit::kClusterUnauthorized) {
      name_cause_of_refusal(evidence, fault);
    } else if (fault.code == Exit::kTls) {
      evidence.verifies_without_ca =
          verifies_without_ca(cluster, trial.plan, trial.attempt.io().deadline);
      diagnose(kUnreachable, evidence, fault);
    } else if (fault.code == Exit::kNetwork && !trial.known.is_reached) {
      evidence.addresses = addresses_of(trial);
      diagnose(kUnreachable, evidence, fault);
    }
    step.add(error);
  }
}

Visit::Visit(const Cluster& cluster, const Evidence& evidence, const Plan& plan,
             const Deadline& deadline)
    : cluster_(cluster),
      api_({cluster, [&] { return evidence.token; }, deadline},
           [transport = traffic_.watch(make_transport(plan.cluster_route), plan.cluster_route),
            deadline](Request request) {
             request.retry.attempts = 2;
             return transport(request, deadline);
           }) {}

Secret Visit::token() const {
  constexpr std::string_view kScheme = "Bearer ";
  for (const auto& [name, value] : api_.client().request("GET", "/").headers) {
    if (equals_ignoring_case(name, "authorization") && value.starts_with(kScheme)) {
      return Secret{value.substr(kScheme.size())};
    }
  }
  return {};
}

void Visit::reach(Step& step) const {
  if (!cluster_.server_name.empty()) {
    step.facts.push_back({"server name", cluster_.server_name});
  }
  const Response response = api_.read("/version");
  std::string version = "the API server";
  if (response.status != 401 && response.status != 403) {  // those are the next steps' to explain
    const std::string number = text_at(api_reply(response, "for its version"), "gitVersion");
    version = number.empty() ? version : "Kubernetes " + quote_outside(number);
  }
  const Call& call = traffic_.calls.back();
  std::string_view trust = call.has_own_trust ? "verified by its CA" : "verified by public roots";
  if (call.insecure || call.server.scheme != "https") {
    trust = "not verified";
  }
  step.summary = fmt::format("reached {} {}, {}", version, describe_proxy(call), trust);
}

// A server before Kubernetes 1.27 either reviews our own token, or names us in refusing to.
Response Visit::ask_who() const {
  Response response = api_.ask_who_we_are();
  if (response.status == 404) {
    const Secret own = token();
    response = api_.ask_review("authentication.k8s.io/v1", "TokenReview",
                               {{"token", own.empty() ? "none" : own.reveal()}});
  }
  return response;
}

Json Visit::user_info() const { return user_info_in(ask_who()); }

void reach_cluster(Trial& trial, Step& step) {
  if (!trial.cluster) {
    trial.result.unchecked = "no cluster was given: add a cluster Secret or --context";
    return;
  }
  const Cluster& cluster = *trial.cluster;
  const Plan& plan = trial.plan;
  Evidence& evidence = trial.evidence.value();
  if (trial.result.steps["source"].status() == Status::kFailure) {
    trial.result.unchecked = "the cluster is contacted only after the `source` step passes";
    return;
  }
  if (cluster.server.empty()) {
    trial.result.unchecked = "a `config` by itself has no server address: give the whole Secret";
    return;
  }
  evidence.cluster = &cluster;
  evidence.host = parse_url(cluster.server).value_or(Url{}).host;
  evidence.for_argocd = plan.for_argocd;
  evidence.io = &trial.attempt.io();
  evidence.admin_command = plan.admin ? "" : admin_command(trial);
  ask_cluster(trial, step, [&] {
    const Deadline& deadline = trial.attempt.io().deadline;
    const bool was_asked =
        plan.consent != nullptr &&
        plan.consent->permit(
            cluster, plan.cluster_route,
            evidence.token.empty() ? local_credential(cluster) : local_credential(evidence));
    const Visit& visit =
        trial.visit.emplace(cluster, evidence, plan, was_asked ? deadline.renewed() : deadline);
    evidence.token = visit.token();
    visit.reach(step);
    std::ranges::copy(visit.traffic().calls, std::back_inserter(trial.traffic.calls));
    trial.known.is_reached = true;
  });
}

// A refusal is left bare: the issuer, and perhaps the cluster itself, have yet to be asked.
void check_user(Trial& trial, Step& step) {
  Evidence& evidence = trial.evidence.value();
  Response response;
  ask_cluster(trial, step, [&] { response = trial.visit.value().ask_who(); });
  if (!step.diagnostics.empty()) {
    return;
  }
  try {
    identify(response, evidence);
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (fault.code == Exit::kClusterUnauthorized || fault.code == Exit::kClusterForbidden) {
      fault.notes.emplace_back(
          "the cluster does not know who we are, so no role binding will help");
      evidence.refusal = response;
      evidence.certificate_end = certificate_expiry(evidence.cluster->client_certificate_pem);
      trial.known.is_refused = sends_credential(evidence);
      if (!trial.known.is_refused) {
        fault.help = evidence.for_argocd ? "add `execProviderConfig` to the Secret's `config`"
                                         : "give the context a user with an `exec` stanza";
      }
    }
    if (!evidence.cluster->token_file.empty()) {
      add_claims(evidence.token, step);  // no earlier step has read it
    }
    step.add(error);
    return;
  }
  if (!evidence.groups.empty()) {
    step.facts.push_back({"groups", quote_outside(join(evidence.groups, ", "))});
  }
  trial.result.user = evidence.user;
  step.summary =
      evidence.user.empty() ? "accepted, though this server does not say as whom" : evidence.user;
  trial.known.is_accepted = true;
}

void name_cause(Trial& trial, Step& step) {
  name_cause_of_refusal(trial.evidence.value(), step.diagnostics.front());
}

}  // namespace k8s_auth::doctor
