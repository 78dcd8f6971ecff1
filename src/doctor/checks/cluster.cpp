#include "doctor/checks/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "doctor/checks/checks.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/login/custody.h"
#include "k8s_auth/login/diagnosis.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kAnonymous = "system:anonymous";

constexpr Resource kEverything{"*", "*"};

// Argo CD watches every kind that it is not told to leave out. These stand for the rest.
constexpr auto kNamespacedProbes = std::to_array<Resource>(
    {{"", "pods"}, {"", "services"}, {"", "configmaps"}, {"", "secrets"}, {"apps", "deployments"}});
constexpr auto kClusterScopedProbes =
    std::to_array<Resource>({{"", "namespaces"}, {"rbac.authorization.k8s.io", "clusterroles"}});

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

// Runs `question`. Its failure goes into `step`, with the causes that the rules find.
void ask_cluster(Trial& trial, Step& step, const std::function<void()>& question) {
  const Cluster& cluster = trial.cluster.value();
  Evidence& evidence = trial.evidence.value();
  try {
    question();
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (fault.code == Exit::kClusterUnauthorized) {
      fault.notes.emplace_back(
          "the cluster does not know who we are, so no role binding will help");
      const bool is_stored = evidence.token.empty() || cluster.has_static_credential();
      diagnose(is_stored ? kStoredRefused : kUnauthorized, evidence, fault);
    } else if (fault.code == Exit::kTls || fault.code == Exit::kNetwork) {
      evidence.verifies_without_ca =
          fault.code == Exit::kTls &&
          verifies_without_ca(cluster, trial.plan, trial.attempt.io().deadline);
      diagnose(kUnreachable, evidence, fault);
    }
    step.add(error);
  }
}

}  // namespace

Visit::Visit(const Cluster& cluster, const Evidence& evidence, const Plan& plan,
             const Deadline& deadline)
    : cluster_(cluster),
      evidence_(evidence),
      plan_(plan),
      deadline_(deadline),
      client_(
          cluster, [&] { return evidence.token; }, deadline),
      transport_(traffic_.watch(make_transport(plan.cluster_route), plan.cluster_route)) {}

Response Visit::send(std::string method, std::string_view path, std::string body) const {
  Request request = client_.request(std::move(method), path, std::move(body));
  request.repeatable = true;  // a review is a question, although it is posted
  request.retry.attempts = 2;
  return transport_(request, deadline_);
}

Response Visit::review(std::string_view group_version, std::string_view kind, Json spec) const {
  Json body{{"apiVersion", group_version}, {"kind", kind}};
  if (!spec.is_null()) {
    body["spec"] = std::move(spec);
  }
  return send("POST", fmt::format("/apis/{}/{}s", group_version, to_lower(kind)),
              to_json_text(body));
}

std::string Visit::own_token() const {
  constexpr std::string_view kScheme = "Bearer ";
  for (const auto& [name, value] : client_.request("GET", "/").headers) {
    if (equals_ignoring_case(name, "authorization") && value.starts_with(kScheme)) {
      return value.substr(kScheme.size());
    }
  }
  return "none";
}

void Visit::reach(Step& step) const {
  if (!cluster_.server_name.empty()) {
    step.facts.push_back({"server name", cluster_.server_name});
  }
  const Response response = send("GET", "/version");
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

// SelfSubjectReview is beta in Kubernetes 1.27 and absent before. An older server either reviews
// our own token, or names us in refusing to.
Json Visit::user_info() const {
  Response response = review("authentication.k8s.io/v1", "SelfSubjectReview", nullptr);
  if (response.status == 404) {
    response = review("authentication.k8s.io/v1beta1", "SelfSubjectReview", nullptr);
  }
  if (response.status == 404) {
    response = review("authentication.k8s.io/v1", "TokenReview", {{"token", own_token()}});
  }
  if (response.status == 403) {
    return Json{{"username", forbidden_user(response)}};
  }
  const Json reply = api_reply(response, "who we are");
  const Json& status = member(reply, "status");
  return member(status, status.contains("user") ? "user" : "userInfo");
}

std::string Visit::identify(Step& step) const {
  const Json info = user_info();
  std::string user = quote_outside(text_at(info, "username"));
  std::vector<std::string> groups;
  for (const Json& group : array_at(info, "groups")) {
    if (group.is_string()) {
      groups.push_back(group.get<std::string>());
    }
  }
  if (!groups.empty()) {
    step.facts.push_back({"groups", quote_outside(join(groups, ", "))});
  }
  if (user == kAnonymous) {
    fail(
        {.code = Exit::kClusterForbidden,
         .message = "the cluster sees the user system:anonymous, because it received no credential",
         .help = plan_.for_argocd ? "add `execProviderConfig` to the Secret's `config`"
                                  : "give the context a user with an `exec` stanza"});
  }
  step.summary = user.empty() ? "accepted, though this server does not say as whom" : user;
  return user;
}

bool Visit::may(std::string_view verb, const Resource& resource, const std::string& space) const {
  const Json attributes{
      {"verb", verb}, {"group", resource.group}, {"resource", resource.name}, {"namespace", space}};
  const Json reply = api_reply(review("authorization.k8s.io/v1", "SelfSubjectAccessReview",
                                      Json::object({{"resourceAttributes", attributes}})),
                               "what we may do");
  return is_true_at(member(reply, "status"), "allowed");
}

// "list pods, secrets", or else "watch pods". Empty when all is allowed.
std::string Visit::denials(std::span<const Resource> resources, const std::string& space) const {
  for (const std::string_view verb : {"list", "watch"}) {
    std::vector<std::string> denied;
    for (const Resource& resource : resources) {
      if (!may(verb, resource, space)) {
        denied.emplace_back(resource.name);
      }
    }
    if (!denied.empty()) {
      return fmt::format("{} {}", verb, join(denied, ", "));
    }
  }
  return "";
}

// A person needs less than Argo CD does, so for a kubeconfig this is only a warning.
void Visit::refuse(const Denial& denial, std::string_view denied, Step& step) const {
  Diagnostic fault{.severity = plan_.for_argocd ? Severity::kFault : Severity::kWarning,
                   .code = Exit::kClusterForbidden,
                   .message = fmt::format(
                       "the login works, but the cluster does not let it {} {} (403)", denied,
                       denial.space.empty() ? "cluster-wide" : "in namespace " + denial.space)};
  Evidence evidence = evidence_;
  evidence.denial = denial;
  diagnose(kForbidden, std::move(evidence), fault);
  step.diagnostics.push_back(std::move(fault));
}

void Visit::check_access(Step& step) const {
  const bool whole = cluster_.namespaces.empty();
  bool everything = true;
  for (const std::string& space : whole ? std::vector<std::string>{""} : cluster_.namespaces) {
    if (denials(std::array{kEverything}, space).empty()) {
      continue;
    }
    everything = false;
    if (const std::string denied = denials(kNamespacedProbes, space); !denied.empty()) {
      refuse({space}, denied, step);
    }
  }
  if (!whole && cluster_.cluster_resources) {
    if (const std::string denied = denials(kClusterScopedProbes, ""); !denied.empty()) {
      refuse({.kinds = "namespaces,clusterroles"}, denied, step);
    }
  }
  if (!step.diagnostics.empty()) {
    return;
  }
  step.summary = fmt::format("may list and watch {} {}", everything ? "everything" : "common kinds",
                             whole ? "cluster-wide" : "in " + join(cluster_.namespaces, ", "));
  if (!everything && plan_.for_argocd) {
    step.warn({.message = "the login may list and watch the common kinds, but not all",
               .help = "allow all, or set `resource.respectRBAC` or `resource.inclusions` in "
                       "argocd-cm: otherwise Argo CD stops at the first kind that it is denied"});
  }
}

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
  ask_cluster(trial, step, [&] {
    const Deadline& deadline = trial.attempt.io().deadline;
    const bool was_asked =
        plan.consent != nullptr &&
        plan.consent->permit(
            cluster, plan.cluster_route,
            evidence.token.empty() ? local_credential(cluster) : local_credential(evidence));
    const Visit& visit =
        trial.visit.emplace(cluster, evidence, plan, was_asked ? deadline.renewed() : deadline);
    visit.reach(step);
    trial.traffic = visit.traffic();
    trial.known.is_reached = true;
  });
}

void check_user(Trial& trial, Step& step) {
  ask_cluster(trial, step, [&] {
    trial.result.user = trial.evidence.value().user = trial.visit.value().identify(step);
    trial.known.is_accepted = true;
  });
}

void check_access(Trial& trial, Step& step) {
  ask_cluster(trial, step, [&] { trial.visit.value().check_access(step); });
}

}  // namespace k8s_auth::doctor
